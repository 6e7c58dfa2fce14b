"""The catalogues of datasets whose answers are ratings, tags or pairs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from crowd_pipeline.campaign.answer_kinds import SIDES, Shown, job_rows, pair_text
from crowd_pipeline.campaign.planning.catalogue import Catalogue, contents
from crowd_pipeline.campaign.spec import JobSpec
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.features.columns import image_columns
from crowd_pipeline.ingest.tables import to_text
from crowd_pipeline.kinds import Kind, kind_named
from crowd_pipeline.lake import Lake, Published, ledger
from crowd_pipeline.lake.results.job_answers import gold_in_files
from crowd_pipeline.votes import as_text

RIVALS = 6
"""Where no pairs are given, each item meets this many others."""


def open_catalogue(lake: Lake, spec: JobSpec, published: Published | None) -> Catalogue:
    """The catalogue for a job's kind of answer. Raises `InputError` if there is too little to choose from."""
    if spec.answer_kind == "class":
        catalogue = Catalogue(lake, spec.dataset, published)
    else:
        make = PairCatalogue if spec.answer_kind == "pair" else KindCatalogue
        catalogue = make(lake, spec.dataset, published, spec)
    if spec.kind == "label" and len(catalogue.classes) < 2:
        what = {"rating": "levels", "tags": "tags"}.get(spec.answer_kind, "classes")
        raise InputError(
            f"A label job needs a list of at least two {what}. Give it: "
            f"crowd-pipeline add {spec.dataset} FILE --as classes"
        )
    return catalogue


@dataclass(frozen=True)
class KindCatalogue(Catalogue):
    """Its items and labels are written as `answer_kinds` says."""

    spec: JobSpec

    @cached_property
    def kind(self) -> Kind:
        return kind_named(self.spec.answer_kind, self.classes)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        known = tuple(map(str, self.published.summary["classes"])) if self.published else ()
        listed = tuple(self.inputs.classes.names) if self.inputs.classes else ()
        if self.spec.answer_kind == "tags":
            return tuple(sorted({*known, *listed}))
        return self.spec.levels or self.inputs.settings.levels or known or listed

    @cached_property
    def labels(self) -> pd.DataFrame:
        return self._rows_of("corrected_labels", "confidence")

    def prelabelled(self) -> pd.DataFrame:
        return self.labels

    @cached_property
    def gold(self) -> pd.DataFrame:
        url = self.lake.ledger_url
        _, experts, _ = ledger.contributions(url, self.dataset, ledger.position(url, self.dataset))
        given = [self.kind.tidy_gold(batch) for batch in gold_in_files(self.inputs, self.kind)]
        # Gold that settles only some of an item's tags leaves the others to be asked.
        whole = (batch[batch["checked"].isna()] if "checked" in batch else batch for batch in given)
        both = pd.concat([*(job_rows(self.kind.name, batch) for batch in whole), experts])
        return both[["item", "label"]].astype(STRING).drop_duplicates("item", keep="last", ignore_index=True)

    def review_queue(self) -> pd.DataFrame:
        return self._rows_of("review_queue", "sample").drop(columns="label")

    def _rows_of(self, table: str, column: str) -> pd.DataFrame:
        return job_rows(self.kind.name, self.result.table(table).frame(*self.kind.key, "label", column))


@dataclass(frozen=True)
class PairCatalogue(KindCatalogue):
    @cached_property
    def classes(self) -> tuple[str, ...]:
        return SIDES

    @cached_property
    def every_item(self) -> pd.DataFrame:
        """The pairs that have votes, and those that the table of items lists or implies."""
        columns = ["item", "label", "confidence"]
        known = (self.labels if self.published else pd.DataFrame(columns=columns))[columns]
        known = known.astype({"item": STRING, "label": STRING, "confidence": float})
        features = self.inputs.features
        if features is None or self.inputs.dataset.of("annotations"):
            return known
        pairs = _listed_pairs(features) if self._lists_pairs else _ring_of_pairs(features)
        ids = self.kind.row_ids(pairs[pairs["left"] != pairs["right"]]).drop_duplicates()
        return known.merge(ids.to_frame("item"), on="item", how="outer").fillna({"confidence": 0})

    def with_contents(self, items: pd.DataFrame) -> pd.DataFrame:
        """A prompt or a side is shown by its features, or else by its id, which is often the text itself."""
        keys, features = self.kind.keys_of(pd.Index(items["item"])), self.inputs.features
        pictures: set[str] = set()
        if features is not None and self._lists_pairs:
            for column in {"left", "right"}.intersection(image_columns(features)):
                pictures.update(to_text(features[column]).dropna())
            features = features.drop(columns=["left", "right"])
        found = contents(features, pd.concat([keys[column] for column in keys]).dropna())
        cells = found.astype(object).where(found.notna(), None).itertuples(index=False)
        known = {item: Shown(text, image) for item, text, image in cells if text or image}

        def shown(name: str) -> Shown:
            return Shown(None, name) if name in pictures else known.get(name, Shown(name, None))

        # An id that only numbers a listed pair says nothing to a worker.
        prompts = [
            Shown(None, None) if not name or (self._lists_pairs and name not in known) else shown(name)
            for name in keys["item"].fillna("")
        ]
        rows = [
            (prompt.text, shown(left), shown(right))
            for prompt, left, right in zip(prompts, keys["left"], keys["right"], strict=True)
        ]
        return items.assign(
            text=[pair_text(*row) for row in rows],
            image=pd.array([prompt.image for prompt in prompts], dtype=STRING),
        )

    @property
    def _lists_pairs(self) -> bool:
        return self.inputs.features is not None and {"left", "right"} <= set(self.inputs.features.columns)


def _listed_pairs(features: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({name: to_text(features[name]) for name in ("item", "left", "right")}).dropna()


def _ring_of_pairs(features: pd.DataFrame) -> pd.DataFrame:
    """The items in a shuffled ring, each against its neighbours and a few far off, which links them all."""
    rng = np.random.default_rng(0)  # Fixed, so that each of a dataset's jobs draws from the same pairs.
    ids = rng.permutation(np.sort(as_text(features["item"]).categories.to_numpy(object)))
    steps = [1, *(rng.permutation(max(len(ids) // 2 - 1, 0))[: RIVALS // 2 - 1] + 2)]
    right = np.concatenate([np.roll(ids, step) for step in steps])
    return pd.DataFrame({"item": None, "left": np.tile(ids, len(steps)), "right": right}, dtype=STRING)
