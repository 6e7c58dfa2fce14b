"""From bytes to text."""

import codecs
import json
import re
from contextlib import suppress

from crowd_pipeline.errors import InputError

_CODE_PAGES = (
    *(f"cp{number}" for number in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 1257, 874, 932, 949)),
    *("gb18030", "big5hkscs", "mac-roman"),
)
# Windows writes these supersets under the standards' names, and Python's codecs of those names are strict.
_SUPERSETS = {"shift_jis": "cp932", "euc_kr": "cp949", "gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950"}
_SAMPLE_BYTES = 2**20
_MIN_LEAD = 2.0
"""How many times likelier than any other reading the best must be."""
_PRIOR = {"cp1252": 2.5}
"""Most files that are not Unicode come from Excel in western Europe or the Americas."""


def decode(data: bytes, encoding: str | None = None) -> str:
    """The text of a file. Unicode is read as what it is, so one `encoding` can serve all of a run's files."""
    named = encoding and _codec(encoding)
    # Some encodings, such as ISO-2022-JP, use only the bytes of ASCII.
    codec = named if named and data.isascii() else json.detect_encoding(data)
    try:
        try:
            return data.decode(codec)
        except UnicodeDecodeError as error:
            if codec != "utf-8":
                raise
            return data.decode(codec := named or _code_page(data, error))
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(codec, "replace").count("\n") + 1
        raise InputError(
            f"It is not text in {encoding if codec == named else codec}: line {line:,} has the byte "
            f"0x{error.object[error.start]:02X}. Give its encoding with --encoding, or save it as "
            '"CSV UTF-8". If it is no text file, end its name as its type does, such as .xlsx or .parquet.'
        ) from None


def _code_page(data: bytes, not_utf8: UnicodeDecodeError) -> str:
    """The encoding that chardet finds, if it leaves no doubt."""
    import chardet

    start = max(data.rfind(end, 0, not_utf8.start) for end in (b"\n", b"\r", b",")) + 1
    # Ids and repeated labels say nothing of the language, and would drown the cells that do.
    every = re.split(rb'[\r\n,;\t"]', data[start : start + _SAMPLE_BYTES])
    cells = list(dict.fromkeys(cell for cell in every if not cell.isascii()))
    sample = b" ".join([b"", *cells, b""])
    found = chardet.detect_all(sample, True, include_encodings=_CODE_PAGES, compat_names=False)
    odds = {name: each["confidence"] * _PRIOR.get(name, 1) for each in found if (name := each["encoding"])}
    if not odds or not data[:start].isascii():  # It is no text, or it starts as UTF-8.
        raise not_utf8
    best, *others = sorted(odds, key=odds.__getitem__, reverse=True)
    rivals = [other for other in others if odds[other] * _MIN_LEAD >= odds[best]]
    if sum(byte > 127 for byte in sample[:1000]) < 2:  # chardet can be sure of any script from one letter.
        rivals.insert(0, "cp1252")
    for other in rivals:
        for cell in cells:
            if (one := cell.decode(best, "replace")) != (two := cell.decode(other, "replace")):
                raise InputError(
                    f"Its text doesn't show which encoding it is in: one cell is {one[:60]!r} in {best}, and "
                    f"{two[:60]!r} in {other}. Give --encoding {best}, --encoding {other} or another, or "
                    'save it as "CSV UTF-8".'
                )
    return best


def _codec(name: str) -> str:
    # Python knows Windows-874 and Windows-932 only as cp874 and cp932.
    for spelling in (name, name.lower().replace("windows-", "cp")):
        with suppress(LookupError, ValueError):
            "".encode(spelling)  # Fails for codecs that are not for text, such as zip.
            codec = codecs.lookup(spelling).name
            return _SUPERSETS.get(codec, codec)
    raise InputError(
        f"There is no encoding {name!r}. Give --encoding a name such as windows-1250, shift_jis or mac-roman."
    )
