"""Slow work, such as retraining, that goes on while the browser shows a waiting page."""

import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from fastapi import Response

from crowd_pipeline.desk.access.accounts import Person
from crowd_pipeline.progress import Progress

KEPT = 50
"""Finished chores whose pages can still be fetched."""

Work = Callable[[Progress], Response]


@dataclass
class Chore:
    title: str
    owner: Person | None
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    page: Future[Response] = field(default_factory=Future)
    doing: str = ""

    def run(self, work: Work) -> None:
        try:
            self.page.set_result(work(self._report))
        except Exception as error:  # Raised again in the request that asks for the page.
            self.page.set_exception(error)

    def _report(self, task: str, done: int, total: int) -> None:
        self.doing = task


class Chores:
    def __init__(self) -> None:
        self._chores: dict[str, Chore] = {}
        self._lock = threading.Lock()

    def start(self, title: str, owner: Person | None, work: Work) -> Chore:
        chore = Chore(title, owner)
        with self._lock:
            for finished in [old for old in self._chores.values() if old.page.done()][:-KEPT]:
                del self._chores[finished.id]
            self._chores[chore.id] = chore
        # Stopping the desk need not wait: the lake and the ledger take a change whole or not at all.
        threading.Thread(target=chore.run, args=[work], daemon=True).start()
        return chore

    def find(self, chore_id: str, owner: Person | None) -> Chore | None:
        chore = self._chores.get(chore_id)
        return chore if chore and chore.owner == owner else None
