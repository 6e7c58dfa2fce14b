"""peerannot's `answers.json`: `{item: {worker: label}}`."""

import pandas as pd

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.answers.choices import as_labels
from crowd_pipeline.ingest.answers.file_answers import FileAnswers
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import Source, parse_json, read_text


def read(source: Source, reading: Reading) -> FileAnswers:
    # As a table it would have a cell for each item and worker, and most datasets fill few of them.
    tasks = parse_json(read_text(source.path, reading.encoding), "It")
    if not isinstance(tasks, dict) or not all(isinstance(votes, dict) for votes in tasks.values()):
        raise InputError("peerannot's answers are one JSON object, {item: {worker: label}}. Check --format.")
    found = pd.DataFrame(
        [(row, item, *vote) for row, (item, votes) in enumerate(tasks.items(), 1) for vote in votes.items()],
        columns=["row", "item", "worker", "label"],
        dtype=object,
    )
    rows = pd.DataFrame({role: as_labels(found[role]) for role in ("item", "worker", "label")})
    return FileAnswers(rows.set_axis(pd.Index(found["row"].tolist())), "key")
