"""The card of a training set: which result it holds, how it was made, and whether its accuracy is known."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from crowd_pipeline.errors import count
from crowd_pipeline.export.examples import Examples
from crowd_pipeline.pipeline.results.result import Result

_CHECKSUMS = re.compile(r"\n<!-- crowd-pipeline checksums: (\{.*\}) -->\n")
_SHOWN_CLASSES = 100


@dataclass(frozen=True)
class EarlierCard:
    """What the card at a path says of the export that wrote it."""

    is_ours: bool = False
    is_untouched: bool = False
    checksums: Mapping[str, str] = field(default_factory=dict)
    """Of that export's files, by their path from the card's folder."""

    @classmethod
    def read(cls, path: Path) -> Self:
        text = path.read_text("utf-8", errors="replace") if path.is_file() else ""
        if not (found := _CHECKSUMS.search(text)):
            return cls()
        checksums = dict(re.findall(r'"([^"]*)": "([0-9a-f]{64})"', found[1]))
        return cls(True, checksums.pop("", None) == _digest(_CHECKSUMS.sub("", text)), checksums)


def with_checksums(text: str, checksums: Mapping[str, str]) -> bytes:
    """The card, with a comment by which the next export knows what has not been edited. `""` is the card."""
    listed = json.dumps({**checksums, "": _digest(text)}, ensure_ascii=False)
    return f"{text}\n<!-- crowd-pipeline checksums: {listed} -->\n".encode()


def card_text(
    result: Result, sets: Mapping[str, Examples], options: Mapping[str, Any], notes: list[str]
) -> str:
    """Markdown. It names no worker and no path, since a training set is often shared."""
    origin, summary = result.provenance, result.summary
    lines = [f"# Training set: {_code(origin.dataset)}" if origin.dataset else "# Training set", ""]
    lines += [
        f"Labels inferred from {count(summary['votes'], 'vote')} by {count(summary['workers'], 'worker')}, "
        f"with crowd-pipeline {version('crowd-pipeline')}.",
        "",
        f"- Result: {_code(origin.result_id) if origin.result_id else 'not published'}, "
        f"made on {origin.time:%Y-%m-%d %H:%M} UTC",
        f"- Exported with: {_code(json.dumps(options, ensure_ascii=False))}",
        *(f"- Note: {_code(note)}" for note in notes),
    ]
    for name, examples in sets.items():
        own = summary["questions"][name] if name else summary
        lines += ["", f"## Question {_code(name)}" if name else "## Labels", ""]
        lines += (f"- {line}" for line in _facts(own, examples))
    if origin.settings:
        # Indented, so that no value can end the block. `models` holds workers' names.
        settings = {key: value for key, value in origin.settings.items() if key != "models"}
        shown = json.dumps(settings, indent=2, ensure_ascii=False)
        lines += ["", "## Settings", "", *(f"    {line}" for line in shown.split("\n"))]
    return "\n".join(lines) + "\n"


def _facts(summary: Mapping[str, Any], examples: Examples) -> Iterator[str]:
    rows = examples.rows
    yield f"Kind: {summary.get('kind', 'class')}; method: {_code(summary['method'])}"
    if summary["accuracy_measured"]:
        measured = "{estimated_accuracy:.1%} ({accuracy_low:.1%} to {accuracy_high:.1%}), {accuracy_basis}"
        yield f"Accuracy of the whole result, before any label was left out: {measured.format_map(summary)}"
    else:
        yield "Accuracy: **not measured**. `confidence` is the model's own belief, which can be far too high"
    if basis := summary.get("interval_basis"):
        yield f"The 90% intervals are {basis}"
    if "accuracy" in summary:
        yield f"Truth: {summary['accuracy']:.1%} right, on {count(summary['scored_items'], 'item')}"
    yield f"Rows: {len(rows):,}" + (
        f" ({_counts(rows['split'].value_counts())})" if examples.is_split else ""
    )
    yield f"Left out: {_counts(examples.left_out) or 'nothing'}"
    yield f"Sources: {_counts(rows['source'].value_counts()) or 'none'}"
    if classes := examples.classes:
        more = f" and {len(classes) - _SHOWN_CLASSES:,} more" * (len(classes) > _SHOWN_CLASSES)
        yield f"Classes, in order: {', '.join(map(_code, classes[:_SHOWN_CLASSES]))}{more}"
    soft = "" if examples.probabilities is None else ", and the probabilities"
    yield f"Columns: {', '.join(map(_code, rows.columns))}{soft}"


def _counts(sizes: Any) -> str:
    return ", ".join(f"{size:,} {name}" for name, size in sizes.items())


def _code(text: str) -> str:
    """Users' text as a code span, whose fence is longer than any run of backticks in it."""
    text = " ".join(text.split())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
