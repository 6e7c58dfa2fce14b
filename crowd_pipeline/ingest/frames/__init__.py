"""DataFrames, read by the rules of files. Their ids and labels keep their own types."""

from crowd_pipeline.ingest.frames.gold_and_features import (
    answers_from_frame,
    features_from_frame,
    labels_from_frame,
)
from crowd_pipeline.ingest.frames.votes import Question, questions_and_features, votes_and_features

__all__ = [
    "Question",
    "answers_from_frame",
    "features_from_frame",
    "labels_from_frame",
    "questions_and_features",
    "votes_and_features",
]
