"""Datasets that a program gives as DataFrames."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from crowd_pipeline.features import ReadImage
from crowd_pipeline.ingest.answer_kinds.choice import CLASSES_ONLY, LONE, KindChoice
from crowd_pipeline.ingest.frames import features_from_frame, labels_from_frame, questions_and_features
from crowd_pipeline.ingest.items import join_features
from crowd_pipeline.lake.datasets.dataset import Dataset, Role, open_dataset
from crowd_pipeline.lake.datasets.media import spooled
from crowd_pipeline.lake.datasets.stored_frames import answer_bytes, frame_bytes, question_bytes
from crowd_pipeline.lake.importing.revision import revising
from crowd_pipeline.lake.importing.sources import claim
from crowd_pipeline.lake.storage.layout import Lake
from crowd_pipeline.pipeline.questions.recognition import kind_choice
from crowd_pipeline.pipeline.questions.roots import are_staged


def import_frames(
    lake: Lake,
    name: str,
    *,
    source: str,
    votes: pd.DataFrame | None = None,
    features: pd.DataFrame | None = None,
    gold: pd.DataFrame | None = None,
    truth: pd.DataFrame | None = None,
    classes: Sequence[str] | None = None,
    images: ReadImage | None = None,
) -> Dataset:
    """Store DataFrames as a dataset. They replace the last snapshot from the same source.

    Args:
        lake: Where to store them.
        name: The dataset's name.
        source: Any name for the program that gives them. Another source cannot take over the dataset.
        votes: As for `correct_labels`. Without votes or `classes`, a crowd is simulated from the truth.
        features: `item`, and columns of numbers, categories, text or image paths.
        gold: `item, label`, to learn from.
        truth: `item, label`, to score against.
        classes: The class list. With it and `features`, all the votes may come from jobs.
        images: Reads the images that the features name. Without it, none is imported.

    Returns:
        The dataset, as it is stored.

    Raises:
        InputError: A frame cannot be used, or the name belongs to another source. Nothing is stored.

    Example:
        >>> texts = pd.DataFrame({"item": [1, 2], "text": ["It crashes", "Add a dark theme"]})
        >>> import_frames(Lake.open(), "inbox", source="me", features=texts, classes=["bug", "idea"]).name
        'inbox'
    """
    with revising(lake, name) as revision, tempfile.TemporaryDirectory() as folder:
        claim(revision, source)
        paths: dict[Role, Path] = {}
        dataset = revision.dataset
        choice = kind_choice(dataset.settings, dataset.kept_kinds) if classes is None else CLASSES_ONLY
        if classes is not None:
            paths["classes"] = Path(folder, "classes.json")
            paths["classes"].write_text(json.dumps([str(each) for each in classes]))
        for role, content in stored_contents(
            votes, features, gold, truth, revision.inputs.models, choice
        ).items():
            paths[role] = Path(folder, f"{role}.parquet")
            paths[role].write_bytes(content)
        for file in revision.dataset.files:
            if file.role not in paths and file.entry.source == source:
                revision.withdraw(file.name, left_source=True)
        for role, path in paths.items():
            find = images and spooled(images, Path(folder))
            revision.add(path, role, revive=True, frame_from=source, images=find)
        if votes is None and classes is None and revision.is_new:
            revision.configure(noise_models=("gaussian", "bias"))
        revision.commit()
    return open_dataset(lake, name)


def stored_contents(
    votes: pd.DataFrame | None,
    features: pd.DataFrame | None,
    gold: pd.DataFrame | None,
    truth: pd.DataFrame | None,
    models: Sequence[str],
    choice: KindChoice,
) -> dict[Role, bytes]:
    """A file for each frame that has rows. Features beside the votes join the others."""
    questions, beside_votes = ({}, None) if votes is None else questions_and_features(votes, models, choice)
    are_classes = not questions or are_staged({name: own.kind for name, own in questions.items()})
    files: dict[Role, bytes] = {}
    if questions:
        files["annotations"] = (
            frame_bytes(questions[LONE].votes, "annotations") if are_classes else question_bytes(questions)
        )
    found = [beside_votes, None if features is None or not len(features) else features_from_frame(features)]
    if (joined := join_features([frame for frame in found if frame is not None])) is not None:
        files["features"] = frame_bytes(joined, "features")
    labels: dict[Role, pd.DataFrame | None] = {"gold": gold, "truth": truth}
    for role, frame in labels.items():
        if frame is not None and len(frame):
            files[role] = (
                frame_bytes(labels_from_frame(frame, role), role)
                if are_classes
                else answer_bytes(frame, role)
            )
    return files
