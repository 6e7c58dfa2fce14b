"""Readers for the labelling platforms' exports.

Each module has `recognises(keys, reading)`, which knows the platform's columns, and `read(table, reading)`.
CEKA's files have no header, so its reader takes the source itself.
"""

from crowd_pipeline.ingest.platforms import (
    argilla,
    crowdflower,
    doccano,
    ground_truth,
    label_studio,
    labelbox,
    mturk,
    potato,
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
    "labelbox": labelbox,
    "potato": potato,
    "doccano": doccano,
}
