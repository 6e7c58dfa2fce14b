"""An answer is `left`, `right` or `tie`, where the left is the id that sorts first.

A pair's item is its `Pair.row_ids`. Its question's text is JSON: the prompt, the left and the right.
"""

import json
from functools import cached_property

import numpy as np
import pandas as pd

from crowd_pipeline.campaign.answer_kinds.base import AnswerKind, Shown, Words
from crowd_pipeline.campaign.planning.catalogue import contents
from crowd_pipeline.campaign.planning.kind_catalogue import KindCatalogue
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.features.columns import image_columns
from crowd_pipeline.ingest.tables import to_text
from crowd_pipeline.kinds.pair import Pair
from crowd_pipeline.lake.results.job_answers import with_keys
from crowd_pipeline.votes import as_text

LEFT, RIGHT, TIE = SIDES = ("left", "right", "tie")

RIVALS = 6
"""Where no pairs are given, each item meets this many others."""


def other_side(answer: str) -> str:
    return {LEFT: RIGHT, RIGHT: LEFT}.get(answer, answer)


class PairCatalogue(KindCatalogue):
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
            text=[json.dumps(row, ensure_ascii=False) for row in rows],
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


class PairAnswers(AnswerKind):
    kind = Pair()
    words = Words(
        title="Pairs",
        prompt="Which is better?",
        task="two items at a time, and say which is better",
        crowd="picks the better of each pair",
        card=("The better of two", "Each row's left and right columns, or else items paired at random."),
    )
    template = "work_pair.html"
    catalogue = PairCatalogue
    own_options = SIDES
    has_sides = True

    def in_words(self, answer: str) -> str:
        return {LEFT: "A", RIGHT: "B"}.get(answer, "about the same")

    def tally(self, answers: dict[str, int]) -> dict[str, int]:
        ties = answers.get(TIE, 0)
        return {"One is better": sum(answers.values()) - ties, "About the same": ties}

    def shown(self, text: str | None) -> tuple[str | None, tuple[Shown, ...]]:
        prompt, left, right = json.loads(text or "")
        return prompt, (Shown(*left), Shown(*right))

    def job_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        label, first = rows["label"], rows["left"].where(rows["left"] <= rows["right"], rows["right"])
        side = pd.Series(RIGHT, rows.index, STRING).mask(label == first, LEFT).mask(label == TIE, TIE)
        rest = rows.drop(columns=["left", "right"])
        return rest.assign(item=self.kind.row_ids(rows), label=side.where(label.notna()))

    def dataset_rows(self, results: pd.DataFrame) -> pd.DataFrame:
        return with_keys(self.kind, results)[[*self.kind.key, *results.columns.drop("item")]]
