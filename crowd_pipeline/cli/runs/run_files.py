"""The files that `run` writes beside the published result."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crowd_pipeline import ingest
from crowd_pipeline.cli.outputs import check_review_path, write_output
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answer_kinds.pairs import with_pair_names
from crowd_pipeline.kinds import kinds_that_give
from crowd_pipeline.lake import Build, Outcome
from crowd_pipeline.lake.datasets.gold_files import sheet_stamp
from crowd_pipeline.pipeline import Result
from crowd_pipeline.pipeline.questions.stacking import is_stacked
from crowd_pipeline.pipeline.results.majorities import alternatives
from crowd_pipeline.votes import as_text


@dataclass(frozen=True)
class Outputs:
    labels: Path | None = None
    review: Path | None = None
    set_aside: Path | None = None
    issues: Path | None = None
    scores: Path | None = None


def check_kinds(outputs: Outputs, build: Build) -> None:
    """Refuse, before anything is published, a file that these answers cannot give."""
    for table, path, instead in (
        ("issues", outputs.issues, "--review sheet.xlsx lists the least sure labels first"),
        ("scores", outputs.scores, "--out FILE has the labels"),
    ):
        wanted = kinds_that_give(table)
        if path and (kinds := set(build.inputs.kinds.values())).isdisjoint(wanted):
            raise InputError(
                f"--{table} is for the kind {' or '.join(wanted)}, and {build.dataset.name} has "
                f"{some(sorted(kinds))}. Nothing was published. Leave it out: {instead}."
            )


def write_outputs(outputs: Outputs, outcome: Outcome, shown: Outcome) -> Iterator[tuple[str, str]]:
    """Write each file that was asked for, and give the lines that say so.

    `shown` has the labels that stand, which after a rollback are not those of the run's own `outcome`.
    """
    build, result = shown.build, shown.result()
    if outputs.labels:
        yield from write_output(result.labels, outputs.labels, build.lake)
    if outputs.issues:
        yield from write_output(_with_content(_issues(result), build), outputs.issues, build.lake, "Issues")
    if outputs.scores:
        yield from write_output(result.scores, outputs.scores, build.lake, "Ranking")
    if outputs.set_aside:
        # An earlier result keeps no table of votes, so these rows come from the files in use.
        rows = outcome.build.make("raw_crowd_labels", {}).parts["set_aside"].to_pandas()
        yield from write_output(rows, outputs.set_aside, build.lake, "Set aside")
        if outcome.rolled_back:
            yield "Note", "Those rows go by the files and bans of today, and the labels are from before."
    if sheet := outputs.review:
        _write_review_sheet(sheet, result, build)
        yield "Review", f"{sheet}: fill in its label column, and run again with --gold {sheet}"


def _issues(result: Result) -> pd.DataFrame:
    if is_stacked(result.summary):
        return result.issues
    rivals = alternatives(result.table("corrected_labels")).to_pandas().set_axis(result.labels["item"])
    return result.issues.assign(alternative=rivals[result.issues["item"]].array)


def _write_review_sheet(path: Path, result: Result, build: Build) -> None:
    queue = build.table("review_queue").frame()
    queue = with_pair_names(queue[queue["rank"] <= build.settings.review_size])
    sheet = _with_content(queue, build).dropna(axis="columns", how="all") if len(queue) else queue
    listed = build.inputs.classes.names if build.inputs.classes else ()
    choices = dict.fromkeys([*result.summary["classes"], *listed] if result.is_one_class else ())
    check_review_path(path, build.lake)  # The expert may have saved it during the run.
    ingest.write_review_sheet(sheet, choices, path, sheet_stamp(build.dataset))


def _with_content(rows: pd.DataFrame, build: Build) -> pd.DataFrame:
    """Add each item's text and picture, by which a person knows it where its id is only a row's number."""
    content = build.table("item_features").frame("item", "text", "image").set_index("item")
    content["image"] = content["image"].mask(
        content["image"].str.startswith("media/"), f"{build.dataset.folder}/" + content["image"]
    )
    content = content.reindex(as_text(rows["item"]).tolist()).dropna(axis="columns", how="all")
    return rows.assign(**{str(name): column.array for name, column in content.items()})
