"""What was typed into the wizard when its login turned out to be over, kept until the next login."""

import secrets
from collections import OrderedDict
from dataclasses import dataclass

KEPT = 50
"""Anyone can leave a draft, so only the latest are kept."""


@dataclass(frozen=True)
class Draft:
    step: str
    """The last part of the address that the form was sent to."""
    form: dict[str, str]


class Drafts:
    def __init__(self) -> None:
        self._drafts: OrderedDict[str, Draft] = OrderedDict()

    def keep(self, draft: Draft) -> str:
        """Returns the secret that finds it again."""
        self._drafts[secret := secrets.token_hex(16)] = draft
        if len(self._drafts) > KEPT:
            self._drafts.popitem(last=False)
        return secret

    def find(self, secret: str) -> Draft | None:
        return self._drafts.get(secret)
