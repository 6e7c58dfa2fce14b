"""A dataset's items, as a job finds them."""

import re
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING

import pandas as pd

from crowd_pipeline.campaign.class_descriptions import read_descriptions
from crowd_pipeline.campaign.planning.sampling import Pool
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.features import Features, item_contents
from crowd_pipeline.ingest.columns import IMAGE_PATH, names_truth
from crowd_pipeline.ingest.tables import to_text
from crowd_pipeline.lake import Inputs, Lake, Published, ledger, open_dataset
from crowd_pipeline.lake.ids import are_among
from crowd_pipeline.lake.ledger import records
from crowd_pipeline.lake.ledger.database import open_ledger
from crowd_pipeline.pipeline import item_features
from crowd_pipeline.pipeline.stages.item_features import features_of
from crowd_pipeline.settings import parse_settings
from crowd_pipeline.votes import as_text, tidy_gold

if TYPE_CHECKING:
    from crowd_pipeline.campaign.spec import JobSpec

_SHOWN_COLUMNS = 30
_HEADINGS = ("name", "title", "caption", "prompt", "question")
_ALWAYS_SHOWN = (*_HEADINGS, "text", "description")
"""Columns that people need, even where they are too short or too much alike to teach a model anything."""


@dataclass(frozen=True)
class Catalogue:
    lake: Lake
    spec: "JobSpec"
    published: Published | None
    """Only a label job can do without."""

    @property
    def result(self) -> Published:
        assert self.published is not None
        return self.published

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(open_dataset(self.lake, self.spec.dataset))

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The result's, and any more on the class list: an expert may need one that nobody voted for."""
        if own := self.spec.asks_for.own_options:
            return own
        known, listed = self.published.summary["classes"] if self.published else (), self.inputs.classes
        return tuple(sorted({*map(str, known), *(listed.names if listed else ())}))

    @cached_property
    def descriptions(self) -> dict[str, str]:
        """From the class list, for the classes that have one."""
        found: dict[str, str] = {}
        for file in self.inputs.dataset.of("classes"):
            found |= read_descriptions(file.path, file.entry.encoding)
        return {name: found[name] for name in self.classes if name in found}

    @cached_property
    def every_item(self) -> pd.DataFrame:
        """`item, label, confidence`, also of the items that have no label yet. Their confidence is 0."""
        known = pd.DataFrame({"item": [], "label": [], "confidence": []})
        known = (self.labels if self.published else known)[["item", "label", "confidence"]]
        known = known.astype({"item": STRING, "label": STRING, "confidence": float})
        if (features := self.inputs.features) is None:
            return known
        ids = pd.DataFrame({"item": as_text(features["item"]).categories}, dtype=STRING)
        return known.merge(ids, on="item", how="outer").fillna({"confidence": 0})

    @cached_property
    def labels(self) -> pd.DataFrame:
        """The model's `item, label, confidence`, with the `majority_label` and the count of `votes`."""
        return self.result.table("corrected_labels").frame(
            "item", "label", "confidence", "majority_label", "votes"
        )

    def prelabelled(self) -> pd.DataFrame:
        """The labels to check. An item whose only vote is a prelabel keeps it, with its own confidence."""
        if not ledger.exists(self.lake.ledger_url):
            return self.labels
        with open_ledger(self.lake.ledger_url).read() as session:
            given = records.prelabels(session, self.spec.dataset).set_index("item")
        given = given.reindex(self.labels["item"]).set_axis(self.labels.index)
        alone = (given["label"] == self.labels["majority_label"]) & (self.labels["votes"] <= 1)
        return self.labels.assign(
            label=given["label"].where(alone, self.labels["label"]),
            confidence=given["confidence"].where(alone, self.labels["confidence"]),
        )

    @cached_property
    def gold(self) -> pd.DataFrame:
        """`item, label`, as the files and the experts have it now. Unsolvable items have no label."""
        url = self.lake.ledger_url
        _, experts, _ = ledger.contributions(url, self.spec.dataset, ledger.position(url, self.spec.dataset))
        both = pd.concat([tidy_gold(self.inputs.gold), experts])[["item", "label"]]
        return both.astype(STRING).drop_duplicates("item", keep="last", ignore_index=True)

    def review_queue(self) -> pd.DataFrame:
        """`item, sample`, in the queue's order."""
        return self.result.table("review_queue").frame("item", "sample")

    def pool(self, items: pd.DataFrame) -> Pool:
        def features() -> Features:
            if self.published:
                table = self.published.table("item_features")
            else:
                dataset = self.inputs.dataset
                settings = parse_settings(dataset.settings)
                table = item_features(self.inputs.features, settings, read_image=dataset.read_image)
            return features_of(table).aligned(pd.Index(items["item"], dtype=STRING))

        return Pool(items, features)

    def with_contents(self, items: pd.DataFrame) -> pd.DataFrame:
        """Add each item's `text` and `image`."""
        return items.merge(contents(self.inputs.features, items["item"]), on="item", how="left")


def contents(features: pd.DataFrame | None, items: "pd.Series[str]") -> pd.DataFrame:
    """`item, text, image` for those of the items that have features.

    An item that has neither text nor picture, and only a few columns, is shown by those.
    """
    if features is None:
        return pd.DataFrame(columns=["item", "text", "image"], dtype=STRING)
    found = item_contents(features).astype(STRING)
    names = [name for name in features.columns.drop("item") if not names_truth(str(name))]
    named = [name for name in names if str(name).strip().lower() in _ALWAYS_SHOWN]
    by_columns = found[["text", "image"]].isna().all(axis=None) and len(named) < len(names) <= _SHOWN_COLUMNS
    features = features.set_axis(pd.Index(as_text(features["item"]), dtype=STRING))
    found = found[are_among(found["item"], items)].reset_index(drop=True)
    features = features[~features.index.duplicated()].reindex(found["item"]).reset_index(drop=True)
    if by_columns:
        lines = (f"{name}: " + to_text(features[name]).fillna("") for name in names)
        return found.assign(text=reduce(lambda above, line: above + "\n" + line, lines))
    for name in named:
        above = str(name).strip().lower() in _HEADINGS
        found["text"] = _text_with(to_text(features[name]).str.strip(), found, above)
    return found


def _text_with(cells: "pd.Series[str]", found: pd.DataFrame, above: bool) -> "pd.Series[str]":
    """Each text with a cell above or below, unless it has it. A file's name might tell the label."""
    texts = []
    for cell, item, text, image in found.assign(cell=cells)[["cell", *found]].fillna("").to_numpy().tolist():
        is_new = cell != item and cell not in text and not _names_file(cell, image)
        texts.append("\n".join((cell, text) if above else (text, cell)).strip() if is_new else text)
    return pd.Series(texts, dtype=STRING).replace("", None)


def _names_file(name: str, image: str) -> bool:
    file = PureWindowsPath(image)
    return name in (image, file.name, file.stem) or re.match(IMAGE_PATH, name) is not None
