"""A fitted model, which labels new items without being refitted."""

import os
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from crowd_pipeline.archives import from_bytes, to_bytes
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.features import Features, ReadImage
from crowd_pipeline.files import replacing
from crowd_pipeline.ingest.frames import features_from_frame, votes_and_features
from crowd_pipeline.ingest.items import join_features
from crowd_pipeline.ingest.labels.spelling import follow
from crowd_pipeline.models.candidates import Probabilities
from crowd_pipeline.pipeline.inputs.problem import Problem
from crowd_pipeline.pipeline.methods import Decision, boosted, majority_error
from crowd_pipeline.pipeline.results.fitted import FittedModel
from crowd_pipeline.pipeline.results.provenance import ItemColumns, Provenance
from crowd_pipeline.pipeline.results.result import Result
from crowd_pipeline.pipeline.stages import corrected_labels, review_queue, worker_quality
from crowd_pipeline.pipeline.table import Table
from crowd_pipeline.settings import Settings
from crowd_pipeline.votes import Votes, as_text, tidy_votes


class Model:
    """What a run learnt of the workers, the features and the gold.

    Get one from `result.model` or `load_model`.

    Example:
        >>> from crowd_pipeline import correct_labels
        >>> votes = pd.DataFrame({"item": [1, 1, 2, 2], "worker": ["a", "b"] * 2, "label": list("xxyy")})
        >>> correct_labels(votes).model.classes
        ['x', 'y']
    """

    def __init__(self, fitted: FittedModel) -> None:
        self._fitted = fitted

    @property
    def classes(self) -> list[Any]:
        """The classes that it can give."""
        return list(self._fitted.labels or self._fitted.classes)

    @property
    def feature_columns(self) -> list[str]:
        """The columns of features that it reads."""
        return list(self._fitted.encoder.formats) if self._fitted.encoder else []

    def predict(
        self,
        votes: pd.DataFrame | None = None,
        features: pd.DataFrame | None = None,
        *,
        read_image: ReadImage | None = None,
    ) -> Result:
        """Label new items. Nothing is refitted, so an item's answer does not depend on the others.

        Args:
            votes: As for `correct_labels`. A worker whom the model has not met counts as an average one.
            features: `item`, and the columns that the model was fitted on. Without votes or ids, the index
                names the items.
            read_image: Opens the items' pictures. By default, paths are relative to the working directory.

        Returns:
            A result with a row for every item that has votes or features. Its accuracy is not measured.

        Raises:
            InputError: There is no input, a vote names an unknown class, or a feature column is missing.

        Example:
            >>> from crowd_pipeline import correct_labels
            >>> votes = pd.DataFrame({"item": [1, 1, 2, 2], "worker": ["a", "b"] * 2, "label": list("xxyy")})
            >>> new = pd.DataFrame({"item": [3], "worker": ["a"], "label": ["y"]})
            >>> correct_labels(votes).model.predict(new).labels["label"].tolist()
            ['y']
        """
        fitted = self._fitted
        if isinstance(votes, pd.DataFrame) and votes.empty:
            votes = None
        if votes is None and (features is None or fitted.encoder is None):
            needs = (
                "votes, features or both"
                if fitted.encoder
                else "votes, since the model was fitted without features"
            )
            raise InputError(f"There is nothing to predict from. Give {needs}.")
        votes, beside_votes = (None, None) if votes is None else votes_and_features(votes, fitted.models)
        found = [
            beside_votes,
            None if features is None else features_from_frame(features, numbered=votes is None),
        ]
        own_columns = join_features([frame for frame in found if frame is not None])
        features = own_columns if fitted.encoder else None
        encoded = None
        if features is not None and fitted.encoder:
            encoded = fitted.encoder.transform(features, read_image=read_image)
        coded = self._code(votes, None if encoded is None else encoded.items)
        lined_up = Features(coded.items, ()) if encoded is None else encoded.aligned(coded.items)
        given = {
            "item": [frame["item"] for frame in (votes, features) if frame is not None],
            "worker": [pd.Series(dtype=STRING) if votes is None else votes["worker"]],
            "label": [pd.Series(self.classes)],
        }
        result = self._result(Problem.without_gold(coded, lined_up, fitted.models), given)
        result.provenance = Provenance(items=partial(ItemColumns, own_columns))
        return result

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, whole or not at all. It holds arrays and JSON, and no pickle.

        Args:
            path: Where to write. `load_model` reads it.

        Raises:
            OSError: The file cannot be written.

        Example:
            >>> result.model.save("birds.model")  # doctest: +SKIP
        """
        with replacing(Path(path).expanduser()) as file:
            file.write(to_bytes(self._fitted))

    def __repr__(self) -> str:
        features = "votes and features" if self._fitted.encoder else "votes"
        return f"<Model of {self._fitted.method}: {len(self.classes):,} classes, from {features}>"

    @cached_property
    def _classes(self) -> "pd.Index[str]":
        return pd.Index(self._fitted.classes, dtype=STRING)

    def _code(self, votes: pd.DataFrame | None, items: "pd.Index[str] | None") -> Votes:
        if votes is None:
            assert items is not None
            return Votes.none(items, self._classes)
        labels = pd.Series(as_text(votes["label"]), votes.index)
        if (self._classes.get_indexer(labels.cat.categories) < 0).any():
            labels = self._respelt(labels.astype(STRING))
        tidy = tidy_votes(votes.assign(label=labels), self._fitted.models)
        return Votes.from_tidy(pa.Table.from_pandas(tidy), items, self._classes)

    def _respelt(self, labels: "pd.Series[str]") -> "pd.Series[str]":
        labels = follow(labels, self._classes, None)
        if len(unknown := labels[labels.notna() & ~labels.isin(self._classes)].unique()):
            raise InputError(
                f"The votes name classes that the model was not fitted on: {some(unknown)}. It has "
                f"{some(self._classes, 10)}. Leave those votes out, or fit again with them."
            )
        return labels

    def _result(self, problem: Problem, given: "dict[str, list[pd.Series[Any]]]") -> Result:
        fitted, settings = self._fitted, Settings(models=self._fitted.models)
        opinion = fitted.auto.predict(problem.votes, problem.features, problem.is_model)
        error = partial(majority_error, problem, Probabilities(opinion.belief, opinion.decided.candidates))
        decided = boosted(opinion.decided, fitted.auto.main.sizes, fitted.rare_class_boost)
        decision = Decision(decided, error, lambda: fitted.auto)
        labels = corrected_labels.tabulate(
            problem, decision, fitted.recalibration, lambda: fitted, fitted.method
        )

        @cache
        def table(name: str) -> Table:
            stage = {"worker_quality": worker_quality, "review_queue": review_queue}.get(name)
            made: Table = labels if stage is None else stage.tabulate(problem, labels, settings)
            return made

        return Result(table, given)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. No code in the file is run.

    Args:
        path: The file.

    Returns:
        The model, ready to `predict`.

    Raises:
        InputError: The file is missing, damaged, or from a newer version.

    Example:
        >>> load_model("birds.model").predict(features=new_items).labels  # doctest: +SKIP
    """
    if not (file := Path(path).expanduser()).is_file():
        raise InputError(f"There is no file at {path}. Check the path.")
    return Model(from_bytes(file.read_bytes(), FittedModel))
