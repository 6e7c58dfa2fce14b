"""CEKA's `.response.txt`: worker, item and label, with no header."""

from crowd_pipeline.ingest.answers.file_answers import FileAnswers
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import Source

SUFFIX = "response.txt"


def read(source: Source, reading: Reading) -> FileAnswers:
    return FileAnswers(source.headerless("worker", "item", "label").frame, "second column")
