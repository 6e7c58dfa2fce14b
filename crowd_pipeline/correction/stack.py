"""Several small networks of one shape, held and trained as one model.

Networks this small spend their time in Python and in autograd, not in arithmetic. So each layer of all the
networks is one batched matrix product, and the backward pass is written out.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from crowd_pipeline.arrays import Floats, Ints
from crowd_pipeline.errors import InputError
from crowd_pipeline.settings.networks import NetworkSettings

MOMENTUM = 0.9
INPUT_LENGTH = 4.0
INIT = 1.0
CHUNK_CELLS = 2**19
"""Numbers held at a time in a pass over many rows: enough to hide Python, few enough to stay in cache."""


@contextmanager
def repeatable() -> Iterator[None]:
    """Run torch on one thread, without autograd, and then restore both.

    More threads only slow products this small, and would let the number of cores change the rounding.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)


class Stack:
    """`size` ReLU networks for rows like those of `x`, trained by SGD with momentum."""

    def __init__(
        self, size: int, x: Floats, n_classes: int, settings: NetworkSettings, rng: np.random.Generator
    ) -> None:
        self.size, self.n_classes = size, n_classes
        self.device = _device(settings.device)
        self.widths = (x.shape[1], *settings.hidden_layers, n_classes)

        # One centre and one scale for all columns: the learning rates then suit any number of features,
        # and the features keep their relative weights.
        sample = x[:: max(1, len(x) // 10_000)]
        spread = float(np.sqrt(sample.var(axis=0, dtype=np.float64).sum()))
        self._centre = self.tensor(sample.mean(axis=0, dtype=np.float64))
        self._scale = INPUT_LENGTH / spread if spread > 0 else 1.0

        # All parameters are views of one buffer, so that a step updates them in one operation.
        shapes = [(size, rows, out) for fan_in, out in pairwise(self.widths) for rows in (fan_in, 1)]
        self._parameters = self.tensor(np.zeros(sum(np.prod(shape) for shape in shapes)))
        self._velocity = torch.zeros_like(self._parameters)
        self.layers = _layers(self._parameters, shapes)
        self._layer_velocities = _layers(self._velocity, shapes)
        for depth, (weight, _) in enumerate(self.layers):
            variance = INIT / (INPUT_LENGTH**2 if depth == 0 else weight.shape[1])
            weight.copy_(self.tensor(rng.normal(0, variance**0.5, tuple(weight.shape))))

    def tensor(self, values: Floats) -> Tensor:
        """A float32 copy on the networks' device."""
        return torch.from_numpy(np.array(values, dtype=np.float32, order="C")).to(self.device)

    def inputs(self, x: Floats) -> Tensor:
        """Rows as the first layer takes them."""
        return self.tensor(x).sub_(self._centre).mul_(self._scale)

    def forward(self, batch: Tensor, networks: slice | None = None) -> list[Tensor]:
        """A batch of inputs (networks, rows, features), then each layer's output. The logits come last."""
        layers = self.layers if networks is None else [(w[networks], b[networks]) for w, b in self.layers]
        outputs = [batch]
        for weight, bias in layers[:-1]:
            outputs.append(torch.baddbmm(bias, outputs[-1], weight).relu_())
        weight, bias = layers[-1]
        return [*outputs, torch.baddbmm(bias, outputs[-1], weight)]

    def descend(self, outputs: Sequence[Tensor], targets: Tensor, rates: Tensor, decay: float = 0) -> None:
        """Take one step down the cross-entropy of a `forward` pass.

        `targets` holds class probabilities (networks, rows, classes). `rates` weighs each row's loss, and
        broadcasts to (networks, rows, 1). Every parameter also shrinks by the share `decay`.
        """
        error = outputs[-1].softmax(dim=2).sub_(targets).mul_(rates)
        for depth in reversed(range(len(self.layers))):
            weight_velocity, bias_velocity = self._layer_velocities[depth]
            weight_velocity.baddbmm_(outputs[depth].mT, error, beta=MOMENTUM, alpha=-1)
            bias_velocity.mul_(MOMENTUM).sub_(error.sum(dim=1, keepdim=True))
            if depth:
                error = torch.bmm(error, self.layers[depth][0].mT).mul_(outputs[depth].sign())
        torch.add(self._velocity, self._parameters, alpha=1 - decay, out=self._parameters)

    def drop_faded_momentum(self) -> None:
        """A dead unit's momentum fades into denormal numbers, which many processors handle very slowly."""
        self._velocity.copy_(self._velocity.hardshrink(1e-20))

    def chunks(self, x: Floats, network: int | None = None) -> Iterator[tuple[slice, Tensor]]:
        """Runs of rows, each with its log-probabilities (networks, rows, classes)."""
        networks, size = (None, self.size) if network is None else (slice(network, network + 1), 1)
        length = max(64, CHUNK_CELLS // (size * max(self.widths)))
        for start in range(0, len(x), length):
            rows = slice(start, start + length)
            batch = self.inputs(x[rows]).expand(size, -1, -1)
            yield rows, self.forward(batch, networks)[-1].log_softmax(dim=2)

    def log_probabilities(self, x: Floats, network: int | None = None) -> Floats:
        """Predictions of shape (networks, items, classes), or (items, classes) for one `network`."""
        result = np.empty((self.size if network is None else 1, len(x), self.n_classes), dtype=np.float32)
        with repeatable():
            for rows, chunk in self.chunks(x, network):
                result[:, rows] = chunk.cpu().numpy()
        return result if network is None else result[0]

    def losses(self, x: Floats, labels: Ints) -> Floats:
        """Each network's cross-entropy on each item, shape (networks, items)."""
        result = np.empty((self.size, len(x)), dtype=np.float32)
        for rows, chunk in self.chunks(x):
            result[:, rows] = -chunk.cpu().numpy()[:, np.arange(chunk.shape[1]), labels[rows]]
        return result


def _layers(buffer: Tensor, shapes: Sequence[tuple[int, int, int]]) -> list[tuple[Tensor, Tensor]]:
    parts = torch.split(buffer, [int(np.prod(shape)) for shape in shapes])
    views = [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]
    return list(zip(views[::2], views[1::2], strict=True))


def _device(name: str) -> torch.device:
    if name != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise InputError("The setting device is cuda, but torch finds no CUDA device. Set device=auto.")
    return torch.device("cpu")
