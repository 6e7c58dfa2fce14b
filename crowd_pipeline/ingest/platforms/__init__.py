"""Readers for the labelling platforms' exports.

Each module has `recognises(keys, reading)`, which knows the platform's columns, and `read(table, reading)`.
"""

from crowd_pipeline.ingest.platforms import (
    argilla,
    ceka,
    crowdflower,
    doccano,
    ground_truth,
    label_studio,
    mturk,
    peerannot,
    prodigy,
    toloka,
    zooniverse,
)

# By the name that `--format` takes. The first to recognise a table's columns reads it.
PLATFORMS = {
    "mturk": mturk,
    "crowdflower": crowdflower,
    "toloka": toloka,
    "label-studio": label_studio,
    "zooniverse": zooniverse,
    "prodigy": prodigy,
    "argilla": argilla,
    "ground-truth": ground_truth,
    "doccano": doccano,
}
# Files without a header row, whose readers take the source itself.
HEADERLESS_PLATFORMS = {"ceka": ceka.read, "peerannot": peerannot.read}
