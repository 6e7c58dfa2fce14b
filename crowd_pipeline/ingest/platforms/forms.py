"""The fields of Amazon's crowd forms, which Mechanical Turk and Ground Truth share, as questions."""

import re
from collections import ChainMap, Counter
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.ingest.answers.choices import as_labels, split_joined, ticked
from crowd_pipeline.ingest.answers.nested import as_columns, flattened
from crowd_pipeline.ingest.tables import FileTable, Texts, key

RADIO_GROUP = "radio-group"
# Amazon joins choices with a bare bar. One with spaces around it was typed, as in `Health | Beauty`.
_BAR = re.compile(r"(?<!\s)\|(?!\s)")
_LABEL = re.compile(r"(?i)\.labels?$")


def form_fields(forms: "pd.Series[Any]") -> dict[str, Texts]:
    """The fields of forms that are parsed JSON, by dotted name, as a batch's columns would have them."""
    parts = (form if isinstance(form, list) else [form] for form in forms)  # MTurk lists its one form.
    merged = (dict(ChainMap(*(part for part in each if isinstance(part, dict)))) for each in parts)
    fields = as_columns(merged, forms.index)
    return {str(name): as_labels(cells) for name, cells in flattened(FileTable(fields), np.inf).frame.items()}


def form_questions(fields: dict[str, Texts], asked: str | None) -> dict[str, Texts]:
    """Each question's answers. A button or a check box is a field `question.option`, true or false.

    `asked` may list the buttons of one radio group, as `cat,dog`.
    """
    questions: dict[str, Texts] = {}
    buttons: dict[str, dict[str, Texts]] = {}
    for name, cells in fields.items():
        cells = cells.mask(cells == "{}")  # A batch's mark for a text box that was left empty.
        question, _, option = name.partition(".")
        is_named_label = key(option) in ("label", "labels")
        if option and not is_named_label and cells.dropna().str.lower().isin(["true", "false"]).all():
            buttons.setdefault(question, {})[option] = cells.str.lower()
        elif name.endswith(".pngImageData"):
            # A batch's column holds the mask's bytes alone. As JSON it is known for a mask.
            questions[name] = '{"pngImageData": "' + cells.str.slice(0, 20) + '"}'
        elif key(option) == "label":
            questions[question] = cells
        else:
            questions[_LABEL.sub("", name)] = split_joined(cells, _BAR, always=key(option) == "labels")
    alone = {name: next(iter(options.items())) for name, options in buttons.items() if len(options) == 1}
    for name, options in buttons.items():
        questions[name] = alone[name][1] if name in alone else ticked(pd.DataFrame(options) == "true")
    listed = [name.strip() for name in (asked or "").split(",")]
    if asked and len(listed) > 1 and all(name in alone for name in listed):
        questions[asked] = _radio_group({name: alone[name] for name in listed})
    elif len(alone) > 1 and np.sum([cells == "true" for _, cells in alone.values()], axis=0).max() < 2:
        # No row has two of them on, so they are one group and not check boxes.
        questions = {name: answers for name, answers in questions.items() if asked or name not in alone}
        questions[RADIO_GROUP] = _radio_group(alone)
    return questions


def _radio_group(buttons: dict[str, tuple[str, Texts]]) -> Texts:
    """In a `crowd-radio-group` each button has a name of its own, and the output doesn't name the group."""
    uses = Counter(value for value, _ in buttons.values())
    # A button without a value reports `on`, and is known by its name.
    options = {
        value if uses[value] == 1 and value != "on" else name: cells
        for name, (value, cells) in buttons.items()
    }
    return ticked(pd.DataFrame(options) == "true")
