"""The stages in order. Every interface runs these same functions."""

from functools import partial

from crowd_pipeline.kinds import kind_in
from crowd_pipeline.pipeline.questions.chains import chain_for
from crowd_pipeline.pipeline.questions.stacking import is_stacked, of_question, unstack
from crowd_pipeline.pipeline.questions.staged_chain import DERIVED
from crowd_pipeline.pipeline.questions.totals import with_totals
from crowd_pipeline.pipeline.stages import gold_labels, item_features, raw_crowd_labels
from crowd_pipeline.pipeline.table import Check, Lazy, Stage, Table, Tables
from crowd_pipeline.progress import Progress, silent
from crowd_pipeline.settings import Settings

STAGES: dict[str, Stage] = {
    module.STAGE.name: module.STAGE
    for module in (raw_crowd_labels, gold_labels, item_features, *DERIVED.values())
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
    if not is_stacked(votes.facts):
        return chain_for(kind_in(votes.facts)).compute(STAGES[name], parents, settings, progress)
    by_auto = settings.model_copy(update={"method": "auto"})  # The other methods are for the classes alone.
    made = {
        question: compute(
            name,
            of_question(parents, question),
            settings if kind_in(own.facts).is_staged else by_auto,
            progress,
        )
        for question, own in unstack(votes).items()
    }
    return with_totals(name, made, votes)


def check(name: str, test: Check, table: Table, parents: Tables) -> str | None:
    """What a check finds wrong with a table of any kind. `test` is the check `name` as classes have it."""
    if not is_stacked(table.facts):
        return chain_for(kind_in(table.facts)).check(name, test, table, parents)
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
