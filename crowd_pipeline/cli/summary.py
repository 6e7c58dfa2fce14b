"""What a run or an import says when it ends."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any


def result_lines(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Headings and sentences about a result."""
    s = summary
    yield (
        "Data",
        f"{s['items']:,} items, {s['votes']:,} votes, {s['workers']:,} workers, {len(s['classes']):,} classes",
    )
    yield from input_lines(s)
    yield (
        "Labels",
        f"{s['labels_changed']:,} changed from the majority vote ({s['labels_changed'] / s['items']:.1%}), by {s['method']}",
    )
    interval = f" ({s['accuracy_low']:.1%} to {s['accuracy_high']:.1%})" if s["accuracy_measured"] else ""
    yield "Accuracy", f"{s['estimated_accuracy']:.1%}{interval}, {s['accuracy_basis']}"
    if "accuracy" in s:
        majority = f"; majority vote {s['majority_accuracy']:.1%}" if "majority_accuracy" in s else ""
        yield "Truth", f"{s['accuracy']:.1%} right, measured on {s['scored_items']:,} items{majority}"


def input_lines(facts: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The same about the files of votes."""
    rows = facts["rows"]
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in rows["set_aside"].items())
    aside = (
        f", {rows['read'] - rows['used']:,} set aside ({reasons}); `run --set-aside FILE` lists them"
        if reasons
        else ""
    )
    if facts["files"]:
        yield "Rows", f"{rows['read']:,} read, {rows['used']:,} used{aside}"
    for number, file in enumerate(facts["files"]):
        shared = "" if file["items_shared"] is None else f", {file['items_shared']:,} of them in other files"
        yield (
            "" if number else "Files",
            f"{file['file']} ({file['format']}): {file['rows_used']:,} votes on {file['items']:,} items{shared}; "
            f"item key: {file['item_key']}",
        )


def change_sentence(changes: Mapping[str, Any]) -> str:
    then = datetime.fromisoformat(changes["previous_time"]).astimezone()
    items = "".join(
        f", {changes[key]:,} {key.replace('_', ' ')}"
        for key in ("items_added", "items_removed")
        if changes[key]
    )
    return " ".join(
        [
            f"{changes['labels_differ']:,} labels ({changes['share']:.1%}) differ from the result of {then:%Y-%m-%d %H:%M}{items}.",
            *changes["causes"],
        ]
    )
