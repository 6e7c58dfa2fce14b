"""Our own web app. It takes questions from the ledger and writes answers to it, so nothing has to travel."""

from collections.abc import Iterable
from typing import ClassVar

from crowd_pipeline.campaign.answer_kinds import ANSWER_KINDS
from crowd_pipeline.campaign.platforms.base import Abilities, Order, Reply
from crowd_pipeline.lake import Lake


class DeskPlatform:
    abilities: ClassVar[Abilities] = Abilities(
        qualify=True, exclude=True, choose=True, serves=True, answer_kinds=(*ANSWER_KINDS,)
    )

    def __init__(self, lake: Lake) -> None:
        pass

    def launch(self, order: Order) -> None:
        pass

    def stop(self, order: Order) -> None:
        pass

    def retrieve(self, order: Order) -> Iterable[Reply]:
        return ()
