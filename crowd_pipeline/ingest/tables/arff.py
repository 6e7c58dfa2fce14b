"""Weka's ARFF tables, and CEKA's `.arffx`, which lists item ids after them.

SciPy's reader refuses string attributes, sparse rows, and text that is not ASCII. liac-arff refuses date
attributes, tabs between values, and instance weights.
"""

import re
from typing import Any

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, count, some
from crowd_pipeline.ingest.tables.cells import NUMBER, Texts, to_text
from crowd_pipeline.ingest.tables.files import FilePath, read_text
from crowd_pipeline.ingest.tables.table import require_distinct

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*+")
_UP_TO_COMMA = re.compile(rf"\s*+((?:\d++\s++)?(?:{_QUOTED})\s*+|[^,]*+)(,|$)")
_UP_TO_SPACE = re.compile(rf"{_QUOTED}|[^\s,]+")
_WEIGHT = re.compile(rf"(?<=[\s,}}])\{{\s*{NUMBER}\s*\}}$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def is_arff(path: FilePath) -> bool:
    return path.suffix.lower() in (".arff", ".arffx")


def read_arff(path: FilePath, encoding: str | None = None) -> tuple["Texts | None", pd.DataFrame, Texts]:
    """The rows' ids if it lists any, the attributes as numbers or text, and the class, which is the last."""
    text = read_text(path, encoding)
    lines = [(number, _without_comment(line)) for number, line in enumerate(re.split(r"\r\n?|\n", text), 1)]
    sections: dict[str, list[tuple[int, str]]] = {"header": []}
    section = sections["header"]
    for number, line in lines:
        if line.lower() in ("@data", "@id-map"):
            section = sections.setdefault(line.lower(), [])
        elif line:
            section.append((number, line))
    attributes = [
        _attribute(*entry) for entry in sections["header"] if entry[1].lower().startswith("@attribute")
    ]
    if not attributes or not sections.get("@data"):
        raise InputError("An ARFF file needs @attribute lines, then a @data line, then rows.")
    names = [name for name, _, _ in attributes]
    require_distinct(names)

    zeros = [declared[0] if declared else "0" for _, _, declared in attributes]
    rows = {number: _row(number, line, zeros) for number, line in sections["@data"]}
    cells = pd.DataFrame(list(rows.values()), index=list(rows), columns=names, dtype=STRING)
    frame = pd.DataFrame(
        {name: _typed(cells[name], numeric, declared) for name, numeric, declared in attributes}
    )
    items = [line for _, line in sections["@id-map"]] if "@id-map" in sections else None
    if items is not None and len(items) != len(frame):
        raise InputError(
            f"@ID-MAP lists {count(len(items), 'id')} for {count(len(frame), 'row')}. Give one for each row."
        )
    ids = None if items is None else pd.Series(items, index=frame.index, dtype=STRING)
    return ids, frame.iloc[:, :-1], to_text(frame.iloc[:, -1])


def _without_comment(line: str) -> str:
    match = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (match[0] if match else line).strip()


def _attribute(number: int, line: str) -> tuple[str, bool, list[str | None]]:
    """An attribute's name, whether it is numeric, and its declared values."""
    match = _ATTRIBUTE.fullmatch(line)
    if not match:
        raise InputError(f"Line {number} should give an attribute's name and then its type.")
    name, kind = _unquote(match[1]) or "?", match[2]
    if kind.startswith("{"):
        listed = kind[1:].rpartition("}")[0]
        values = _split(listed)
        return name, False, list(map(_unquote, values if values[1:] else _UP_TO_SPACE.findall(listed)))
    return name, kind.lower().startswith(("numeric", "real", "integer")), []


def _row(number: int, line: str, zeros: list[str | None]) -> list[str | None]:
    # An instance's weight is for Weka's learners. Here every row is one item.
    if line.endswith("}") and (weight := _WEIGHT.search(line)):
        line = line[: weight.start()].rstrip().removesuffix(",")
    if not line.startswith("{"):
        cells = _split(line)
        # Weka also splits at tabs and spaces. Commas come first, as many files leave `New York` unquoted.
        if len(cells) < len(zeros) == len(spaced := _UP_TO_SPACE.findall(line)):
            cells = spaced
        values = [_unquote(value) for value in cells]
        if len(values) != len(zeros):
            raise InputError(
                f"Line {number} has {count(len(values), 'value')} for {count(len(zeros), 'attribute')}. "
                "Correct it."
            )
        return values
    values = zeros.copy()
    for entry in filter(str.strip, _split(line[1:].rpartition("}")[0])):
        pair = re.fullmatch(r"([0-9]{1,9})\s+(.*)", entry.strip())
        if not pair or int(pair[1]) >= len(values):
            raise InputError(
                f"Line {number} has {some([entry])} where an attribute's number and value belong."
            )
        values[int(pair[1])] = _unquote(pair[2])
    return values


def _split(text: str) -> list[str]:
    if not any(mark in text for mark in "'\""):
        return text.split(",")
    values = []
    for match in _UP_TO_COMMA.finditer(text):
        values.append(match[1])
        if match[2] != ",":
            break
    return values


def _unquote(value: str) -> str | None:
    value = value.strip()
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value[1:-1])
    return None if value in ("?", "") else value


def _typed(cells: Texts, numeric: bool, declared: list[str | None]) -> "pd.Series[Any]":
    typed = pd.to_numeric(cells, errors="coerce").astype(float) if numeric else cells
    wrong = cells.notna() & (~cells.isin(declared) if declared else typed.isna())
    if wrong.any():
        raise InputError(
            f"Line {wrong.idxmax()} gives {cells.name!r} the value {some(cells[wrong][:1])}, which its "
            "@attribute line does not allow. Correct the value or that line."
        )
    # As plain text, declared values such as {1, 2, 3} would be taken for amounts.
    are_codes = declared and all(re.fullmatch(NUMBER, value or "") for value in declared)
    return typed.astype("category") if are_codes else typed
