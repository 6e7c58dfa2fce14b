"""The chain of stages from votes to corrected labels, as plain functions."""

from crowd_pipeline.pipeline.chain import STAGES, compute, run_chain
from crowd_pipeline.pipeline.correct import correct_labels
from crowd_pipeline.pipeline.inputs.consistency import check_inputs
from crowd_pipeline.pipeline.inputs.problem import ROOTS
from crowd_pipeline.pipeline.questions.results import build_result
from crowd_pipeline.pipeline.results.model import Model, load_model
from crowd_pipeline.pipeline.results.result import LABEL_COLUMNS, Result
from crowd_pipeline.pipeline.results.summary import Summary
from crowd_pipeline.pipeline.stages.corrected_labels import probabilities_of
from crowd_pipeline.pipeline.stages.gold_labels import gold_labels
from crowd_pipeline.pipeline.stages.item_features import features_of, item_features
from crowd_pipeline.pipeline.stages.raw_crowd_labels import raw_crowd_labels
from crowd_pipeline.pipeline.table import Stage, Table, Tables

__all__ = [
    "LABEL_COLUMNS",
    "ROOTS",
    "STAGES",
    "Model",
    "Result",
    "Stage",
    "Summary",
    "Table",
    "Tables",
    "build_result",
    "check_inputs",
    "compute",
    "correct_labels",
    "features_of",
    "gold_labels",
    "item_features",
    "load_model",
    "probabilities_of",
    "raw_crowd_labels",
    "run_chain",
]
