"""Tags: any number of check boxes."""

import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crowd_pipeline.arrays import Floats, Mask, sum_by
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, count, some
from crowd_pipeline.features import Features
from crowd_pipeline.ingest.answers.packed import parsed
from crowd_pipeline.ingest.labels.spelling import nearly_spelt
from crowd_pipeline.kinds.agreement import alpha, by_item
from crowd_pipeline.kinds.base import Verdict
from crowd_pipeline.kinds.models.tick_rates import estimate_tags
from crowd_pipeline.kinds.one_step import Estimate, OneStepKind, fairly_sampled
from crowd_pipeline.kinds.texts import text_of, texts_at
from crowd_pipeline.memory import require_memory
from crowd_pipeline.votes import Votes, as_text, is_model, require_columns
from crowd_pipeline.votes.tidy import MAX_CLASSES

_CONTAINERS = (list, tuple, set, frozenset, np.ndarray)
_BYTES_A_CELL = 50
"""At the peak of a fit, for each item and tag."""
_TICKS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


class Tags(OneStepKind):
    """The tags that apply. `confidence` is the chance that the whole list is right.

    A vote with an empty or missing label says that no tag applies; gold must say so with `""` or `[]`.
    Gold and truth may instead be `item, tag, value`, which settles only the tags that it names. Tidy gold
    lists those in the column `checked`, which is null where it settles every tag.
    """

    name = "tags"
    description = "several tags joined together"
    plain_rule = "majority"
    agreement_statistic = "Krippendorff's alpha (over all tags)"
    confidence_meaning = "the chance that the whole list of tags is right"
    worker_columns = ("missed_ticks", "false_ticks")
    blank = ""
    uses_features = True
    probabilities_sum_to_one = False

    @classmethod
    def recognises(cls, votes: pd.DataFrame) -> Verdict:
        labels = votes["label"].dropna()
        if labels.dtype == object and any(isinstance(label, _CONTAINERS) for label in labels):
            return "yes"
        texts = pd.Series(labels.unique()).astype(STRING)
        if len(texts) and texts.str.startswith("[").all():
            lists = [_written_list(text) for text in texts]
            # Intervals such as [0, 5] are classes, and all have two entries.
            sizes = {len(tags) for tags in lists if tags is not None}
            if None not in lists:
                return "yes" if len(sizes) > 1 else "maybe"
        alone, joined = set(texts), texts[texts.str.contains("[,;]")].str.split(r"\s*[,;]\s*", regex=True)
        are_joined = any(alone.issuperset(parts) and not parts[0].isdigit() for parts in joined)
        return "maybe" if are_joined or texts.str.contains("|", regex=False).any() else "no"

    def size(self, items: int, options: int) -> str:
        return f"{count(items, 'item')} with {count(options, 'tag')} in use"

    def parse(self, table: pd.DataFrame, what: str) -> "pd.Series[str]":
        labels = table["label"]
        if labels.dtype == object or isinstance(labels.dtype, pd.ArrowDtype):
            cells = [tuple(cell) if isinstance(cell, _CONTAINERS) else cell for cell in labels]
            try:
                codes, distinct = pd.Series(cells, dtype=object).factorize()
            except TypeError:
                raise InputError(
                    f"The {what} hold nested lists or dicts. Give a flat list of tags."
                ) from None
        else:
            given = as_text(labels)
            codes, distinct = given.codes, given.categories
        texts = texts_at((join_tags(split_tags(cell)) for cell in distinct), codes)
        return texts.fillna("") if what == "votes" else texts

    def tidy_votes(self, votes: pd.DataFrame, models: Iterable[str] = ()) -> pd.DataFrame:
        """As for any kind, but a person's rows for an item are one answer: files often have a row a tick."""
        tidy = super().tidy_votes(votes, models := list(models))
        if not (parts := (tidy["weight"] < 1).to_numpy() & ~is_model(tidy["worker"], models)).any():
            return tidy
        merged = _gather(tidy[parts], ["item", "worker"], "label").reset_index().assign(weight=np.float32(1))
        return pd.concat([tidy[~parts], merged]).sort_values(["item", "worker", "label"], ignore_index=True)

    def spelt_as(self, gold: pd.DataFrame, votes: pd.DataFrame) -> pd.DataFrame:
        if "label" not in gold.columns:
            return gold
        voted = _tags_in(self.parse(votes, "votes"))
        known = {tag.casefold(): tag for tag in voted} | {tag: tag for tag in voted}
        labels = self.parse(gold, "gold labels")
        spelt = {
            text: join_tags(sorted({tag for typed in split_tags(text) for tag in _meant(typed, known)}))
            for text in labels.dropna().unique()
        }
        return gold.assign(label=labels.map(spelt).astype(STRING).array)

    def tidy_gold(self, gold: pd.DataFrame | None, what: str = "gold labels") -> pd.DataFrame:
        if gold is not None and "label" not in gold.columns and "tag" in gold.columns:
            gold = _from_ticks(require_columns(gold, ("item", "tag", "value"), what), what)
        tidy = super().tidy_gold(gold, what)
        checked = pd.Series(None, index=pd.Index([], dtype=STRING), dtype=STRING)
        if gold is not None and "checked" in gold.columns:
            checked = gold["checked"].set_axis(text_of(gold, "item", what)).groupby(level=0).last()
        return tidy.assign(checked=checked.reindex(tidy["item"]).astype(STRING).array)

    def values(self, labels: "pd.Series[str]") -> "pd.Series[Any]":
        codes, distinct = labels.factorize()
        lists = [split_tags(text) for text in distinct]
        cells = [list(lists[code]) if code >= 0 else None for code in codes]
        return pd.Series(cells, index=labels.index, name=labels.name, dtype=object)

    def written(self, labels: "pd.Series[str]") -> "pd.Series[str]":
        return labels.replace("", "[]")

    def points(self, votes: pd.DataFrame) -> sparse.csr_array:
        return _ticks(votes["label"], _tags_in(votes["label"]))

    def score(self, labels: pd.DataFrame, truth: pd.DataFrame, **tables: pd.DataFrame) -> dict[str, Any]:
        truth = self.tidy_gold(truth, "true labels")
        both = self._beside_truth(labels, truth)
        checked = truth.set_index("item")["checked"][text_of(both, "item", "labels")]
        columns = both.columns.intersection(["truth", "label", "majority_label"])
        tags = _tags_in(*(both[column] for column in columns))
        true, settled = _ticks(both["truth"], tags).toarray() > 0, _settled(checked, tags)

        def figures(column: str) -> dict[str, float]:
            given = (_ticks(both[column], tags).toarray() > 0) & settled
            hits, size = (given & true).sum(), given.sum() + true.sum()
            return {
                "f1": float(2 * hits / size) if size else 1.0,
                "precision": float(hits / max(given.sum(), 1)),
                "recall": float(hits / max(true.sum(), 1)),
                "accuracy": float((given == true).all(axis=1).mean()),
            }

        plain = {"majority_f1": figures("majority_label")["f1"]} if "majority_label" in columns else {}
        return {**figures("label"), **plain, "scored_items": len(both)}

    def _estimate(
        self, votes: Votes, gold: pd.DataFrame, features: Features | None, rng: np.random.Generator
    ) -> Estimate:
        tags = _tags_in(pd.Series(votes.classes), gold["label"])
        if len(tags) > MAX_CLASSES:
            raise InputError(
                f"The votes have {len(tags):,} different tags, and the limit is {MAX_CLASSES:,}. "
                "Is the label column free text? Then use --kind text."
            )
        require_memory(
            _BYTES_A_CELL * (votes.n_items + votes.n_workers) * len(tags),
            f"{votes.n_items:,} items with {len(tags):,} tags",
            "Split the items or the tags among several datasets, or merge rare tags.",
        )
        ticks = _ticks(pd.Series(votes.classes), tags)[votes.label]
        known = np.full((votes.n_items, len(tags)), -1, dtype=np.int8)
        settled = _settled(
            gold["checked"] if "checked" in gold else pd.Series(None, gold.index, STRING), tags
        )
        known[gold.index] = np.where(settled, _ticks(gold["label"], tags).toarray(), -1)
        found = estimate_tags(votes, ticks, known, fairly_sampled(votes, gold), features, rng)
        chosen = found.probabilities > 0.5
        return Estimate(
            found.method,
            _lists(chosen, tags),
            _lists(found.majority, tags),
            np.where(chosen, found.probabilities, 1 - found.probabilities).prod(axis=1),
            alpha(votes, ticks),
            *_match(votes, ticks),
            workers={"missed_ticks": found.missed, "false_ticks": found.false},
            probabilities=pd.DataFrame(found.probabilities, columns=tags),
            summary={"classes": tags.tolist(), "features_used": found.features_used},
        )


def split_tags(cell: Any) -> list[str]:
    """The sorted tags in a list, in a list written as JSON or by Python, or in `a|b`."""
    if not isinstance(cell, _CONTAINERS):
        written = _written_list(str(cell).strip())
        cell = str(cell).split("|") if written is None else written
    return sorted({str(tag).strip() for tag in cell if tag is not None and tag == tag} - {""})


def join_tags(tags: list[str]) -> str:
    """`a|b`, or JSON where that would not read back as the same tags."""
    if any("|" in tag or tag.startswith("[") for tag in tags):
        return json.dumps(tags, ensure_ascii=False)
    return "|".join(tags)


def _meant(typed: str, known: dict[str, str]) -> list[str]:
    """The tags that an expert meant by one. `known` has the workers' tags, by their spellings."""
    if tag := known.get(typed) or known.get(typed.casefold()):
        return [tag]
    if len(parts := [part.strip() for part in re.split(r"[,;\n]", typed) if part.strip()]) > 1:
        return [tag for part in parts for tag in _meant(part, known)]
    if typed.casefold() == "none":
        return []
    if close := nearly_spelt(typed.casefold(), known):
        raise InputError(
            f"The gold labels have the tag {typed!r}, which no vote has. Did you mean {known[close]!r}?"
        )
    return [typed]


def _written_list(text: str) -> list[Any] | None:
    return value if isinstance(value := parsed(text), list) else None


def _gather(rows: pd.DataFrame, by: list[str], column: str) -> "pd.Series[str]":
    """The union of each group's tags."""
    groups = rows.groupby(by)
    tags = {text: split_tags(text) for text in rows[column].unique()}
    unions: list[set[str]] = [set() for _ in range(groups.ngroups)]
    for group, text in zip(groups.ngroup().tolist(), rows[column].tolist(), strict=True):
        unions[group].update(tags[text])
    texts = [join_tags(sorted(union)) for union in unions]
    return pd.Series(texts, index=groups.size().index, name=column, dtype=STRING)


def _from_ticks(table: pd.DataFrame, what: str) -> pd.DataFrame:
    table = table.dropna(subset="value")
    said = pd.Series(text_of(table, "value", what)).str.strip().str.lower()
    if not (valid := said.isin(_TICKS)).all():
        raise InputError(f"The value column of the {what} holds {some(said[~valid].unique())}. Give 1 or 0.")
    tag = pd.Series([join_tags([tag.strip()]) for tag in text_of(table, "tag", what)], dtype=STRING)
    rows = pd.DataFrame({"item": text_of(table, "item", what), "checked": tag})
    rows["label"] = tag.where(said.map(_TICKS).astype(bool), "")
    return pd.concat([_gather(rows, ["item"], name) for name in ("label", "checked")], axis=1).reset_index()


def _tags_in(*columns: "pd.Series[str]") -> "pd.Index[str]":
    tags = {tag for column in columns for text in column.dropna().unique() for tag in split_tags(text)}
    return pd.Index(sorted(tags), dtype=STRING)


def _ticks(texts: "pd.Series[str]", tags: "pd.Index[str]") -> sparse.csr_array:
    """Shape (texts, tags): 1 where the text has the tag."""
    codes, distinct = texts.fillna("").factorize()
    place = {tag: number for number, tag in enumerate(tags)}
    rows = [[place[tag] for tag in split_tags(text) if tag in place] for text in distinct]
    columns = np.array([column for row in rows for column in row], dtype=np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(rows), len(tags)))[codes]


def _settled(checked: "pd.Series[str]", tags: "pd.Index[str]") -> Mask:
    return np.asarray((_ticks(checked, tags).toarray() > 0) | checked.isna().to_numpy()[:, None])


def _lists(chosen: Mask, tags: "pd.Index[str]") -> "pd.Index[str]":
    codes, _ = pd.Series([row.tobytes() for row in np.packbits(chosen, axis=1)], dtype=object).factorize()
    names, firsts = tags.to_numpy(object), np.unique(codes, return_index=True)[1]
    return pd.Index(texts_at((join_tags(names[row].tolist()) for row in chosen[firsts]), codes))


def _match(votes: Votes, ticks: sparse.csr_array) -> tuple[Floats, Floats]:
    """The share of the others who ticked the same boxes, on this item and on any. "None" counts as a box."""
    boxes = sparse.hstack([ticks, sparse.csr_array(ticks.sum(axis=1)[:, None] == 0)], format="csr")
    counts = (by_item(votes, votes.weight) @ boxes).toarray()
    vote, box = boxes.tocoo().coords
    others, size = votes.per_item[votes.item] - 1, np.bincount(vote)
    same = sum_by(vote, counts[votes.item[vote], box]) / size - votes.weight
    chance = boxes @ (counts.sum(axis=0) / votes.weight.sum()) / size
    return np.minimum(same / np.where(others > 0, others, np.nan), 1), chance
