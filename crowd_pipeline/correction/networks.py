"""Train a stack of networks, each on its own rows."""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np
from torch import Tensor

from crowd_pipeline.arrays import Floats, Ints
from crowd_pipeline.correction.stack import CHUNK_CELLS, Stack, repeatable
from crowd_pipeline.progress import Progress, silent
from crowd_pipeline.settings.networks import ClassifierSettings

MIN_EPOCH_STEPS = 4
"""Steps in a classifier's epoch on a table so small that a batch or two would cover it."""


class Batches:
    """An endless supply of batches. Each network passes over its own rows, in a new order every time."""

    def __init__(
        self,
        stack: Stack,
        x: Floats,
        labels: Ints,
        rows: Sequence[Ints],
        batch_size: int,
        rng: np.random.Generator,
    ) -> None:
        self.stack, self.size = stack, batch_size
        self._x, self._labels, self._rows, self._rng = x, labels, rows, rng
        self._waiting = [own[:0] for own in rows]

    def take(self, steps: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Inputs and one-hot targets for each step, both of shape (networks, batch, ...)."""
        stack = self.stack
        at_once = max(1, CHUNK_CELLS // (stack.size * self.size * (stack.widths[0] + stack.n_classes)))
        for start in range(0, steps, at_once):
            count = min(at_once, steps - start) * self.size
            drawn = [self._draw(network, count).reshape(-1, self.size) for network in range(stack.size)]
            rows = np.stack(drawn, axis=1)
            targets = self._labels[rows][..., None] == np.arange(stack.n_classes)
            yield from zip(stack.inputs(self._x.take(rows, axis=0)), stack.tensor(targets), strict=True)
            stack.drop_faded_momentum()

    def _draw(self, network: int, count: int) -> Ints:
        rows, waiting = self._rows[network], self._waiting[network]
        if len(waiting) < count:
            passes = np.tile(rows, (ceil((count - len(waiting)) / len(rows)), 1))
            waiting = np.append(waiting, self._rng.permuted(passes, axis=1))
        self._waiting[network] = waiting[count:]
        return waiting[:count]


def train(batches: Batches, steps: int, learning_rates: Floats, weight_decay: float) -> None:
    """Take `steps` steps of SGD on the mean cross-entropy, with one learning rate for each network."""
    stack = batches.stack
    rates = stack.tensor(learning_rates / batches.size).view(-1, 1, 1)
    decay = weight_decay * float(learning_rates.mean())
    for batch, targets in batches.take(steps):
        stack.descend(stack.forward(batch), targets, rates, decay)


def train_classifiers(
    x: Floats,
    labels: Ints,
    n_classes: int,
    rows: Sequence[Ints],
    settings: ClassifierSettings,
    rng: np.random.Generator,
    *,
    max_steps: int | None = None,
    progress: Progress = silent,
) -> Stack:
    """Train one network on each entry of `rows`, none of which may be empty."""
    schedule = falling_schedule(max(map(len, rows)), settings, max_steps)
    with repeatable():
        stack = Stack(len(rows), x, n_classes, settings, rng)
        batches = Batches(stack, x, labels, rows, settings.batch_size, rng)
        for epoch, (steps, rate) in enumerate(schedule, start=1):
            train(batches, steps, np.full(stack.size, rate), settings.corrector_weight_decay)
            progress("Training the correctors", epoch, len(schedule))
    return stack


def falling_schedule(
    n_rows: int, settings: ClassifierSettings, max_steps: int | None = None
) -> list[tuple[int, float]]:
    """Each epoch's steps and learning rate. `max_steps` shortens the epochs, so a short run still settles."""
    epochs = settings.corrector_epochs
    steps = epochs * max(MIN_EPOCH_STEPS, ceil(n_rows / settings.batch_size))
    lengths = even_parts(steps if max_steps is None else min(steps, max_steps), epochs)
    return [(n, settings.corrector_learning_rate * (1 - epoch / epochs)) for epoch, n in enumerate(lengths)]


def even_parts(total: int, parts: int) -> list[int]:
    """Whole numbers that differ by at most one and add up to `total`."""
    return [total * (part + 1) // parts - total * part // parts for part in range(parts)]
