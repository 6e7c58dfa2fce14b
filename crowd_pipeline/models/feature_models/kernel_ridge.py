"""Kernel ridge regression. Its leave-one-out predictions have a closed form, so refitting is cheap."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from crowd_pipeline.arrays import Floats, Ints, Mask
from crowd_pipeline.models import constants
from crowd_pipeline.models.candidates import Probabilities, Rows, chunks
from crowd_pipeline.models.feature_models.scorer import Scorer

_PENALTIES = np.geomspace(0.01, 1000, 11, dtype=np.float32)
_TRIAL_CELLS = 1_000_000
_KEPT_CELLS = 50_000_000
"""The kernel of the items that are not trained on is kept between fits up to this size."""


@dataclass(frozen=True)
class KernelRidge:
    """A regression with a Gaussian kernel, approximated by its values at some landmarks (Nystroem)."""

    landmarks: Floats
    width: float
    weights: Floats
    mean: Floats

    def scores(self, x: Floats) -> Floats:
        """Log-evidence for each row and class."""
        parts = [
            _kernel(x[rows], self.landmarks, self.width) @ self.weights
            for rows in chunks(len(x), 4 * len(self.weights))
        ]
        return _as_scores(np.concatenate([self.weights[:0], *parts]), self.mean)

    def scorer(self, x: Floats, present: Mask) -> Scorer:
        """The scores of new items."""
        return Scorer(present, self.n_classes, lambda rows: self.scores(x[rows]))

    @property
    def n_classes(self) -> int:
        return len(self.mean)


class KernelLearner:
    """Fits `KernelRidge` on the same rows to one set of targets after another."""

    def __init__(self, x: Floats, present: Mask, rows: Ints, rng: np.random.Generator) -> None:
        self._present = present
        self._x, self._rows = x, rng.permutation(rows)[: constants.KERNEL_ROWS]
        cost = np.clip(constants.KERNEL_ITEM_COST * len(x), *constants.KERNEL_COSTS)
        count = min(constants.KERNEL_LANDMARKS, int((cost / len(self._rows)) ** 0.5))
        self._landmarks = landmarks = x[self._rows[:count]]
        self._rows = np.sort(self._rows)
        self._width = max(2 * float(landmarks.var(axis=0, dtype=np.float64).sum()), 1e-12)
        gram = _kernel(landmarks, landmarks, self._width).astype(np.float64) + 1e-3 * np.eye(len(landmarks))
        whiten = linalg.lapack.dtrtri(linalg.cholesky(gram))[0].astype(np.float32)
        design = linalg.blas.strmm(1, whiten, _kernel(x[self._rows], landmarks, self._width).T, trans_a=1).T
        spectrum, axes = linalg.eigh(design.T @ design, driver="evd", check_finite=False)
        self._design, self._to_axes = design @ axes, whiten @ axes
        # For each penalty as it is tried, and then as it is used.
        penalties = np.append(_PENALTIES, constants.RIDGE_CAUTION * _PENALTIES)
        self._shrinkage = (1 / (np.maximum(spectrum, 0) + penalties[:, None])).astype(np.float32)
        self._leverage = np.minimum(np.square(self._design) @ self._shrinkage.T, 0.999)
        self._place = np.full(len(x), -1)
        self._place[self._rows] = np.arange(len(self._rows))
        others = np.flatnonzero(self._place < 0)
        self._place[others] = -1 - np.arange(len(others))
        small = len(others) * len(landmarks) <= _KEPT_CELLS
        self._of_others = _kernel(x[others], landmarks, self._width) if small else None

    def fit(self, targets: Probabilities) -> list[tuple[KernelRidge, Scorer]]:
        """The model, and the items' scores, none of which has seen its own target."""
        own = targets.to_dense(self._rows)
        mean = own.mean(axis=0)
        own -= mean
        projected = self._design.T @ own

        def left_out(penalties: slice, rows: Ints | slice) -> Floats:
            """Shape (rows, penalties, classes)."""
            leverage = self._leverage[rows, penalties, None]
            weights = projected[:, None] * self._shrinkage[penalties].T[:, :, None]
            fitted = self._design[rows] @ weights.reshape(len(weights), -1)
            predicted: Floats = fitted.reshape(-1, *weights.shape[1:]) - leverage * own[rows, None]
            predicted /= 1 - leverage
            return predicted

        trial = slice(None, None, -(-len(own) // min(2_000, _TRIAL_CELLS // len(mean))))
        misses = left_out(slice(len(_PENALTIES)), trial) - own[trial, None]
        best = int(np.einsum("ipk,ipk->p", misses, misses).argmin()) + len(_PENALTIES)
        weights = self._to_axes @ (projected * self._shrinkage[best, :, None])
        model = KernelRidge(self._landmarks, self._width, weights, mean)

        def scores(rows: Rows) -> Floats:
            place = self._place[rows]
            values = np.empty((len(place), len(mean)), dtype=np.float32)
            trained, others = place[place >= 0], -1 - place[place < 0]
            values[place >= 0] = _as_scores(left_out(slice(best, best + 1), _as_run(trained))[:, 0], mean)
            if self._of_others is None:
                values[place < 0] = model.scores(self._x[rows][place < 0])
            else:
                values[place < 0] = _as_scores(self._of_others[_as_run(others)] @ weights, mean)
            return values

        return [(model, Scorer(self._present, len(mean), scores))]


def _as_run(rows: Ints) -> Ints | slice:
    """Rising rows without a gap as a slice, which takes no copy."""
    return slice(rows[0], rows[-1] + 1) if len(rows) and rows[-1] - rows[0] == len(rows) - 1 else rows


def _kernel(x: Floats, landmarks: Floats, width: float) -> Floats:
    # -|x - l|^2 = 2 x.l - |x|^2 - |l|^2, as one product.
    def squares(points: Floats) -> Floats:
        lengths: Floats = np.einsum("ij,ij->i", points, points)
        return lengths

    left = np.column_stack([x, squares(x), np.ones(len(x), np.float32)])
    right = np.column_stack([2 * landmarks, -np.ones(len(landmarks), np.float32), -squares(landmarks)])
    values = left @ (right.T / np.float32(width))
    kernel: Floats = np.exp(np.clip(values, -30, 0, out=values), out=values)
    return kernel


def _as_scores(deviations: Floats, mean: Floats) -> Floats:
    """Log-ratios to the mean. Even odds are added in, so that no sure and wrong model can veto a class."""
    even = 1 / len(mean)
    return np.log((np.maximum(deviations + mean, 0) + even) / (mean + even))
