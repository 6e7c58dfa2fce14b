"""The stages in order. Every interface runs these same functions."""

from collections.abc import Callable
from functools import partial

from crowd_pipeline.pipeline.questions import kind_checks, kind_stages
from crowd_pipeline.pipeline.questions.stacking import SEVERAL, kind_of, of_question, unstack
from crowd_pipeline.pipeline.questions.totals import with_totals
from crowd_pipeline.pipeline.stages import (
    aggregated_labels,
    augmented_sets,
    clean_noisy_partitions,
    corrected_labels,
    gold_labels,
    item_features,
    loss_histories,
    raw_crowd_labels,
    review_queue,
    worker_quality,
)
from crowd_pipeline.pipeline.table import Check, Lazy, Stage, Table, Tables
from crowd_pipeline.progress import Progress, silent
from crowd_pipeline.settings import Settings

_DERIVED = (
    aggregated_labels,
    loss_histories,
    clean_noisy_partitions,
    augmented_sets,
    corrected_labels,
    worker_quality,
    review_queue,
)
STAGES: dict[str, Stage] = {
    module.STAGE.name: module.STAGE for module in (raw_crowd_labels, gold_labels, item_features, *_DERIVED)
}
_COMPUTE: dict[str, Callable[[Tables, Settings, Progress], Table]] = {
    module.STAGE.name: module.compute for module in _DERIVED
}


def compute(name: str, tables: Tables, settings: Settings, progress: Progress = silent) -> Table:
    """Make one stage's table from those of its parents.

    Args:
        name: A stage from `aggregated_labels` to `review_queue`.
        tables: Tables by the name of their stage, with at least this stage's parents.
        settings: The run's settings.
        progress: Called with a task's name, the steps done and the steps in all.

    Returns:
        The stage's rows and facts.

    Raises:
        InputError: The votes, gold and features do not belong together.
        KeyError: There is no such derived stage, or a parent's table is missing.

    Example:
        >>> import pandas as pd
        >>> from crowd_pipeline import pipeline
        >>> votes = pd.DataFrame({"item": 1, "worker": ["a", "b", "c"], "label": ["x", "x", "y"]})
        >>> tables = {
        ...     "raw_crowd_labels": pipeline.raw_crowd_labels(votes),
        ...     "gold_labels": pipeline.gold_labels(None),
        ...     "item_features": pipeline.item_features(None, Settings()),
        ... }
        >>> compute("aggregated_labels", tables, Settings()).frame()["label"].tolist()
        ['x']
    """
    parents = Lazy({parent: partial(tables.__getitem__, parent) for parent in STAGES[name].parents})
    votes = parents["raw_crowd_labels"]
    if (kind := kind_of(votes.facts)) == "class":
        return _COMPUTE[name](parents, settings, progress)
    if kind != SEVERAL:
        return kind_stages.compute(STAGES[name], parents, settings)
    by_auto = settings.model_copy(update={"method": "auto"})  # The other methods are for the classes alone.
    made = {
        question: compute(
            name,
            of_question(parents, question),
            settings if kind_of(own.facts) == "class" else by_auto,
            progress,
        )
        for question, own in unstack(votes).items()
    }
    return with_totals(name, made, votes)


def check(name: str, test: Check, table: Table, parents: Tables) -> str | None:
    """What a check finds wrong with a table of any kind. `test` is the check `name` as classes have it."""
    if (kind := kind_of(table.facts)) == "class":
        return test(table, parents)
    if kind != SEVERAL:
        return kind_checks.check(name, table, parents)
    found = {key: check(name, test, own, of_question(parents, key)) for key, own in unstack(table).items()}
    return " ".join(f"{question}: {problem}" for question, problem in found.items() if problem) or None


def lazy_chain(roots: Tables, settings: Settings, progress: Progress = silent) -> Tables:
    """The given tables, and every other one, which is made when it is first read."""

    def table(name: str) -> Table:
        return roots[name] if name in roots else compute(name, tables, settings, progress)

    tables = Lazy({name: partial(table, name) for name in STAGES})
    return tables


def run_chain(
    roots: Tables, settings: Settings, progress: Progress = silent, *, until: str = "review_queue"
) -> dict[str, Table]:
    """The given tables, and every other one up to the stage `until`."""
    tables, names = lazy_chain(roots, settings, progress), list(STAGES)
    return {**roots, **{name: tables[name] for name in names[: names.index(until) + 1]}}
