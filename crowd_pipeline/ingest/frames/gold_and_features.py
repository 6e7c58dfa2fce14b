"""DataFrames of gold, truth or features."""

from collections.abc import Iterable, Sequence

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.columns import ITEM, TRUTH
from crowd_pipeline.ingest.frames.usual_names import as_table, replaced, with_usual_names
from crowd_pipeline.ingest.labels.spelling import follow, nearly_spelt
from crowd_pipeline.ingest.numbers import with_numbers
from crowd_pipeline.votes import as_text, require_columns
from crowd_pipeline.votes.own_output import refuse_own_output


def labels_from_frame(frame: pd.DataFrame, what: str, classes: Iterable[object] = ()) -> pd.DataFrame:
    """Gold or truth as `item, label` and its other columns, with the labels spelt as `classes` are."""
    labels = with_usual_names(frame, what, {"item": (*ITEM, "id"), "label": TRUTH})
    refuse_own_output(labels)
    if sample := as_table(labels).find("sample"):
        labels = labels.rename(columns={sample: "sample"})
    if labels["label"].dtype.kind in "biufM":
        return labels
    typed = pd.Series(as_text(labels["label"])).dropna().astype(STRING)
    known = list(map(str, classes))
    spelt = follow(typed, known, None)
    declared = (kind.categories for kind in frame.dtypes if isinstance(kind, pd.CategoricalDtype))
    if not any(set(spelt) <= {*categories} for categories in declared):
        _refuse_typos(set(spelt) - set(known), known, what)
    return labels.assign(label=replaced(labels["label"], dict(zip(typed, spelt, strict=True))))


def answers_from_frame(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    """Gold or truth of any kind, with the columns that it has under their usual names."""
    table = as_table(require_columns(frame, (), what))
    usual = {"item": (*ITEM, "id"), **{name: [name] for name in ("left", "right", "question", "sample")}}
    roles = {role: names for role, names in usual.items() if table.find(*names) or frame.index.name in names}
    answers = with_usual_names(frame, what, roles).rename(columns={table.find(*TRUTH): "label"})
    refuse_own_output(answers)
    return answers


def _refuse_typos(new: Iterable[str], classes: Sequence[str], what: str) -> None:
    """A DataFrame has no class list to check against, so a label that nearly spells a class is refused."""
    for label in sorted(new):
        if close := nearly_spelt(label, classes):
            raise InputError(
                f"The {what} have the label {label!r}, which no vote has. Did you mean {close!r}? "
                "If it is a class of its own, make the label column a pandas Categorical."
            )


def features_from_frame(frame: pd.DataFrame, numbered: bool = False) -> pd.DataFrame:
    """`item` and the features, where text that spells numbers has become numbers.

    With `numbered`, a frame that has no ids takes them from its index.
    """
    if numbered and isinstance(frame, pd.DataFrame) and not as_table(frame).find(*ITEM, "id"):
        ids = frame.index if frame.index.is_unique else range(len(frame))
        frame = frame.reset_index(drop=True).assign(item=ids)
    features = with_usual_names(frame, "features", {"item": (*ITEM, "id")})
    others = features.drop(columns="item").reset_index(drop=True)
    texts = [name for name in others.columns if pd.api.types.infer_dtype(others[name]) == "string"]
    if texts:
        # Written to a file, a fraction would show that the decimal mark is a point.
        fractions = any((cells % 1 > 0).any() for _, cells in others.items() if cells.dtype.kind == "f")
        numbers = with_numbers(as_table(others[texts]), {"."} if fractions else set())
        for name in texts:
            features[name] = numbers[str(name)].array
    return features
