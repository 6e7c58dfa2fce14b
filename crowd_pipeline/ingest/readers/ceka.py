"""CEKA's `.response.txt`: worker, item and label, with no header."""

from crowd_pipeline.ingest.readers.answers import Answers
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import Source

SUFFIX = "response.txt"


def read(source: Source, reading: Reading) -> Answers:
    return Answers(source.headerless("worker", "item", "label").frame, "second column")
