"""What a run or an import says when it ends."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from crowd_pipeline.errors import count
from crowd_pipeline.models import constants


def result_lines(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Headings and sentences about a result."""
    counts = [count(summary[f"{noun}s"], noun) for noun in ("item", "vote", "worker")]
    if "questions" in summary or "plain_rule" in summary:  # Not one question of classes.
        about = (
            count(len(summary["questions"]), "question")
            if "questions" in summary
            else f"kind {summary['kind']}"
        )
        counts[0] = count(summary["items"], "label")
    else:
        about = count(len(summary["classes"]), "class", "classes")
    yield "Data", ", ".join([*counts, about])
    yield from input_lines(summary)
    yield from _other_input_lines(summary)
    for name, own in summary.get("questions", {"": summary}).items():
        if name:
            yield "Question", f"{name} (kind {own['kind']})"
        yield from _label_lines(own)


def hint_lines(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Advice on labels that are read as classes, and may be of another kind."""
    for name, own in summary.get("questions", {"": summary}).items():
        if hint := own.get("hint"):
            yield "Hint", f"{hint_for(name, hint)} Add --save to publish that."


def hint_for(question: str, hint: str) -> str:
    """The advice as it is typed for one of several questions."""
    return f"{question}: {hint.replace('--kind ', f'--kind {question}=')}" if question else hint


def _label_lines(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    rule = summary.get("plain_rule", "majority vote")
    # As in the report, only a result of classes tells ties apart.
    changed = summary.get("majorities_overruled", summary["labels_changed"])
    share = changed / summary["items"]
    ties = f"; {count(tied, 'item')} had tied votes" if (tied := summary.get("ties")) else ""
    if summary["method"].partition(",")[0] in (rule, rule.removesuffix(" vote")):
        cause = "gold" if "ties" in summary else "gold or a tie"
        exceptions = f", except {changed:,} ({share:.1%}) that {cause} decided" if changed else ""
        yield "Labels", f"the {rule}{exceptions}{ties}"
    elif "ties" in summary:
        overruled = count(changed, "majority", "majorities")
        yield "Labels", f"{overruled} overruled ({share:.1%}), by {summary['method']}{ties}"
    else:
        beyond = " by more than their interval" if "interval_basis" in summary else ""
        yield "Labels", f"{changed:,} changed from the {rule}{beyond} ({share:.1%}), by {summary['method']}"
    if (workers := summary.get("confidence_workers")) is not None:
        least = constants.CONFIDENCE_BANDS * constants.CONFIDENCE_VOTES
        used = f"used for {count(workers, 'worker')}" if workers else "not used"
        yield "Votes", f"their confidence is {used}: it takes auto, and {least} such votes from a worker"
    measured = "{estimated_accuracy:.1%} ({accuracy_low:.1%} to {accuracy_high:.1%}), "
    yield (
        "Accuracy",
        ((measured if summary["accuracy_measured"] else "") + "{accuracy_basis}").format_map(summary),
    )
    if basis := summary.get("interval_basis"):
        yield "Intervals", basis
    if figures := summary.get("truth_scores"):
        plain = f"the {rule}'s "
        listed = (
            f"{key.replace('majority_', plain).replace('_', ' ')} {value:,.3f}"
            for key, value in figures.items()
            if key != "scored_items"
        )
        yield "Truth", f"{', '.join(listed)}; measured on {count(figures['scored_items'], 'item')}"
    elif "accuracy" in summary:
        majority = "; majority vote {majority_accuracy:.1%}" if "majority_accuracy" in summary else ""
        has_gold = summary["sources"].get("gold") or summary["sources"].get("expert")
        scored = count(summary["scored_items"], "item") + (", gold included" if has_gold else "")
        yield "Truth", ("{accuracy:.1%} right, measured on " + scored + majority).format_map(summary)


def input_lines(facts: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The same about the files of votes."""
    rows = facts["rows"]
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in rows["set_aside"].items())
    aside = f", {rows['read'] - rows['used']:,} set aside ({reasons}); `run --set-aside FILE` lists them"
    if facts["files"]:
        yield "Rows", f"{rows['read']:,} read, {rows['used']:,} used{aside if reasons else ''}"
    for number, file in enumerate(facts["files"]):
        shared = "" if file["items_shared"] is None else ", {items_shared:,} of them in other files"
        used = f"{count(file['rows_used'], 'vote')} on {count(file['items'], 'item')}"
        line = "{file} ({format}): " + used + shared + "; item key: {item_key}"
        yield "" if number else "Files", line.format_map(file)


def _other_input_lines(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """All else that the result was made from, and the sources that have changed since they were imported."""
    inputs = summary["inputs"]
    lines = [
        f"{role}: {', '.join(titles)}"
        for role in ("table", "features", "gold", "classes", "truth")
        if (titles := [file["file"] for file in inputs if file["role"] == role])
    ]
    # A result of version 0.1, which a rollback can publish again, does not count its jobs' votes.
    votes, experts = summary.get("ledger_votes", 0), summary["sources"].get("expert", 0)
    if votes or experts:
        labels = count(experts, "expert's label", "experts' labels")
        lines.append(f"jobs: {count(votes, 'vote')} and {labels}")
    for number, line in enumerate(lines):
        yield "" if number else "Inputs", line
    for source in dict.fromkeys(file["source"] for file in inputs if file["source_changed"]):
        yield (
            "Note",
            f"{source} has changed since it was imported, and this result is from the earlier copy. "
            "Give the file to `run` or `add` again to use the new one.",
        )


def change_sentence(changes: Mapping[str, Any]) -> str:
    then = datetime.fromisoformat(changes["previous_time"]).astimezone()
    items = "".join(
        f"; items {verb}: {changes[f'items_{verb}']:,}"
        for verb in ("added", "removed")
        if changes[f"items_{verb}"]
    )
    differ = f"{count(changes['labels_differ'], 'label differs', 'labels differ')} ({changes['share']:.1%})"
    return " ".join([f"{differ} from the result of {then:%Y-%m-%d %H:%M}{items}.", *changes["causes"]])
