"""What was typed into the wizard when its login turned out to be over, kept until the next login."""

import secrets
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass

from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser

from crowd_pipeline.desk.access.limits import MAX_FILES, MAX_FORM, check_size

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


async def typed_fields(request: Request, max_upload: int) -> dict[str, str]:
    """The text in a form whose sender is not logged in. It is empty if the form is too large or broken."""
    has_files = request.headers.get("content-type", "").startswith("multipart/form-data")
    with suppress(HTTPException, MultiPartException):
        check_size(request, max_upload if has_files else MAX_FORM)
        parser = _WithoutFiles(request.headers, request.stream(), max_files=MAX_FILES)
        form = await (parser.parse() if has_files else request.form())
        await form.close()
        return {name: value for name, value in form.items() if isinstance(value, str)}
    return {}


class _WithoutFiles(MultiPartParser):
    """Drops the files' bytes as they arrive, so that a stranger can fill neither the disk nor the memory."""

    typed = 0

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._current_part.file is None:
            self.typed += end - start
            if self.typed > MAX_FORM:
                raise MultiPartException("The text is too long.")
            super().on_part_data(data, start, end)
