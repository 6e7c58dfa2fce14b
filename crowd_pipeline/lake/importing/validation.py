"""What an import checks before it stores anything. It reads the files, and encodes and fits nothing."""

import pandas as pd
import pyarrow as pa

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.evaluation.scoring import score
from crowd_pipeline.ingest.answer_kinds.choice import LONE
from crowd_pipeline.kinds import kind_in, kind_named
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.lake.datasets.overlap import check_file_ids
from crowd_pipeline.lake.importing.identity import check_name_reuse
from crowd_pipeline.lake.results.job_answers import gold_in_files
from crowd_pipeline.lake.results.roots import check_truth_ids, gold_of_questions, truth_to_simulate
from crowd_pipeline.lake.results.truth_scores import truth_by_question
from crowd_pipeline.lake.storage.layout import Lake
from crowd_pipeline.lake.storage.names import Partition
from crowd_pipeline.pipeline import Table, check_inputs, gold_labels, item_features
from crowd_pipeline.pipeline.inputs.consistency import check_ids
from crowd_pipeline.pipeline.questions.chains import chain_for
from crowd_pipeline.pipeline.questions.one_step_chain import check_labelled_ids
from crowd_pipeline.pipeline.questions.roots import votes_table
from crowd_pipeline.pipeline.questions.stacking import of_question
from crowd_pipeline.settings import Settings


def validate(lake: Lake, inputs: Inputs, partition: Partition, settings: Settings) -> None:
    """Raise whatever is wrong with a dataset's files, alone or together."""
    dataset = inputs.dataset
    inputs = inputs.under(settings)
    if partition.simulated:
        inputs.require_classes("A simulated crowd")
    elif not inputs.are_classes:
        (_validate_questions if dataset.of("annotations") else _validate_before_votes)(inputs, settings)
        return
    if partition.simulated:
        voted = truth_to_simulate(inputs, partition)["item"]
    elif dataset.of("annotations") or not dataset.of("classes"):
        if (voted := inputs.votes["item"]).empty:
            raise InputError("There are no votes. Give at least one row with an item, a worker and a label.")
        check_name_reuse(lake, inputs)
    elif inputs.classes and inputs.features is not None:  # The votes will come from jobs.
        voted = inputs.features["item"]
    else:
        raise _nothing_to_label(inputs)

    items = pa.array(voted.drop_duplicates().astype(STRING))
    tables = {
        "raw_crowd_labels": Table(pa.table({"item": items.dictionary_encode()})),
        "gold_labels": gold_labels(inputs.gold),
        "item_features": _feature_ids(inputs.features, settings),
    }
    check_file_ids(inputs, "gold")
    check_file_ids(inputs, "features")
    check_inputs(tables)
    if (truth := inputs.truth_among(())) is not None:
        known = pd.concat(table.frame("item")["item"].astype(STRING) for table in tables.values())
        check_truth_ids(dataset, truth, known)
        # Scoring raises the complaint, and takes seconds on a million items: so only when there is one.
        if not truth["item"].is_unique or not known.isin(truth["item"].head(100)).any():
            score(known.to_frame().assign(label=""), truth)


def _validate_questions(inputs: Inputs, settings: Settings) -> None:
    tables = {
        "raw_crowd_labels": votes_table(inputs.questions, settings),
        "gold_labels": gold_of_questions(inputs),
        "item_features": _feature_ids(inputs.features, settings),
    }
    truth = truth_by_question(inputs, list(inputs.kinds))
    for name in inputs.kinds:
        own = of_question(tables, name)
        kind = kind_in(own["raw_crowd_labels"].facts)
        chain_for(kind).check_roots(own)
        if name in truth and "label" in truth[name].columns:
            as_gold = chain_for(kind).gold_table([truth[name]])
            check_labelled_ids(kind, own | {"gold_labels": as_gold}, "true labels")


def _validate_before_votes(inputs: Inputs, settings: Settings) -> None:
    """Ratings, tags or pairs that will come from jobs. The class list has the levels or the tags."""
    if inputs.features is None or inputs.classes is None:
        raise _nothing_to_label(inputs)
    kind = kind_named(inputs.kinds[LONE], settings.levels or inputs.classes.names)
    items = _feature_ids(inputs.features, settings).rows["item"].combine_chunks()
    truth = [rows for rows in truth_by_question(inputs, [LONE]).values() if "label" in rows.columns]
    for what, batches in {"gold labels": gold_in_files(inputs, kind), "true labels": truth}.items():
        labels = chain_for(kind).gold_table(batches)
        if kind.key == ("item",):  # A pair's row has more than one id.
            check_ids(what, labels.rows["item"].combine_chunks(), items)


def _nothing_to_label(inputs: Inputs) -> InputError:
    return InputError(f"{inputs.dataset.name} has neither votes nor features. Give a file of either.")


def _feature_ids(features: pd.DataFrame | None, settings: Settings) -> Table:
    """With every column ignored, the stage checks the ids and the rows, and has nothing to encode."""
    columns = () if features is None else map(str, features.columns.drop("item"))
    return item_features(
        features, settings.model_copy(update={"ignore_columns": (*settings.ignore_columns, *columns)})
    )
