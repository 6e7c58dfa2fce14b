"""The Python interface: DataFrames in, corrected labels out."""

import warnings
from collections.abc import Mapping
from typing import Any

import pandas as pd

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.answer_kinds.choice import LONE
from crowd_pipeline.ingest.frames import (
    Question,
    answers_from_frame,
    features_from_frame,
    labels_from_frame,
    questions_and_features,
)
from crowd_pipeline.ingest.items import join_features
from crowd_pipeline.kinds import kind_named
from crowd_pipeline.models.aggregators import Aggregator
from crowd_pipeline.pipeline.chain import lazy_chain
from crowd_pipeline.pipeline.methods import METHODS
from crowd_pipeline.pipeline.questions.recognition import kind_choice
from crowd_pipeline.pipeline.questions.results import Given, result_for
from crowd_pipeline.pipeline.questions.roots import are_staged, gold_table, rows_for, votes_table
from crowd_pipeline.pipeline.results.provenance import Provenance
from crowd_pipeline.pipeline.results.result import Result
from crowd_pipeline.pipeline.stages import corrected_labels
from crowd_pipeline.pipeline.stages.item_features import item_features
from crowd_pipeline.progress import Progress, silent
from crowd_pipeline.settings import Settings, parse_settings


def correct_labels(
    votes: pd.DataFrame,
    features: pd.DataFrame | None = None,
    gold: pd.DataFrame | None = None,
    method: str | Aggregator | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | Settings | None = None,
    progress: Progress = silent,
) -> Result:
    """Infer the best label for every item.

    Args:
        votes: `item, worker, label`, and optionally `answer` (`pick`, `yes` or `no`), `confidence`, `time`
            and `batch`; or any other layout that a file may have. With one label an item and no `worker`, the
            other columns are features. Ratings, numbers, tags, pairs, text and a `question` column are
            described in docs/kinds.md.
        features: `item`, and any columns of numbers, categories, text or image paths.
        gold: `item, label`, and optionally `sample` (`chosen`, `uncertain` or `random`).
        method: The name of a method, or your own aggregator. By default that of `settings`, or `auto`.
        seed: The same seed gives the same labels, whatever the order of the rows. By default 0.
        settings: The keys that `--set` takes. A `method` or `seed` here must agree with the argument.
        progress: Called with a task's name, the steps done and the steps in all.

    Returns:
        The labels, with their probabilities, the workers' quality and a review queue.

    Raises:
        InputError: A table or a setting cannot be used. The message names the cause and the way forward.

    Example:
        >>> votes = pd.DataFrame({"item": [1, 1, 1], "worker": ["a", "b", "c"], "label": ["x", "x", "y"]})
        >>> correct_labels(votes).labels["label"].tolist()
        ['x']
    """
    own = method if callable(method) else None
    chosen = _merged(settings, method=method, seed=seed)
    questions, beside_votes = questions_and_features(votes, chosen.models, kind_choice(chosen))
    if own and not are_staged({name: question.kind for name, question in questions.items()}):
        raise InputError("Your own aggregator is for one question that is answered with classes.")
    known = {name: _gold_for(name, questions, gold) for name in questions}
    found = [beside_votes, None if features is None else features_from_frame(features)]
    own_columns = join_features([frame for frame in found if frame is not None])
    features = own_columns if METHODS[chosen.method].uses_features else None
    raw = votes_table(questions, chosen)
    tables = {
        "raw_crowd_labels": raw,
        "gold_labels": gold_table(questions, known, chosen),
        "item_features": item_features(features, chosen, votes=raw, progress=progress),
    }
    for note in tables["item_features"].facts["warnings"]:
        warnings.warn(note, stacklevel=2)
    if own:
        tables["corrected_labels"] = corrected_labels.compute(
            lazy_chain(tables, chosen, progress), chosen, progress, own
        )
    chain, given = lazy_chain(tables, chosen, progress), _given(questions, known, features)
    return result_for(chain.__getitem__, given, Provenance.in_memory(chosen, own_columns))


def _gold_for(name: str, questions: Mapping[str, Question], gold: pd.DataFrame | None) -> list[pd.DataFrame]:
    if gold is None:
        return []
    question, what = questions[name], "gold labels"
    is_staged = kind_named(question.kind).is_staged
    if name != LONE or not is_staged:
        gold = rows_for(answers_from_frame(gold, what), name, list(questions), what)
    if is_staged:
        gold = labels_from_frame(gold, what, question.votes["label"].dropna().unique())
    return [gold]


def _given(
    questions: Mapping[str, Question], gold: Mapping[str, list[pd.DataFrame]], features: pd.DataFrame | None
) -> Given:
    def columns(frames: list[pd.DataFrame], *names: str) -> "list[pd.Series[Any]]":
        return [frame[name] for frame in frames for name in names if name in frame.columns]

    own = {name: [question.votes, *gold[name]] for name, question in questions.items()}
    frames = [frame for each in own.values() for frame in each]
    return {
        "item": columns(frames if features is None else [*frames, features], "item"),
        "worker": columns([question.votes for question in questions.values()], "worker"),
        "side": columns(frames, "left", "right"),
        **{f"label of {name}" if name else "label": columns(each, "label") for name, each in own.items()},
    }


def _merged(settings: Mapping[str, Any] | Settings | None, **arguments: object) -> Settings:
    """The settings with the arguments that were given. Where the two disagree, neither is taken."""
    given = {key: value for key, value in arguments.items() if value is not None}
    stated = parse_settings(settings)
    # A caller's own aggregator needs the same stages as a built-in one.
    merged = parse_settings(stated, given, {"method": "majority"} if callable(given.get("method")) else None)
    for key in sorted(given.keys() & stated.model_fields_set):
        if callable(given[key]) or getattr(stated, key) != getattr(merged, key):
            raise InputError(
                f"The argument {key} is {getattr(given[key], '__name__', given[key])!r}, but settings has "
                f"{key}={getattr(stated, key)!r}. Give it in one place."
            )
    return merged
