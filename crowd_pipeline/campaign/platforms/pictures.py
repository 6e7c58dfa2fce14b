"""Items' images for platforms that cannot reach the lake."""

import io
from collections.abc import Callable, Iterator
from functools import cache

from crowd_pipeline.features.images import decode, image_bytes
from crowd_pipeline.lake import Dataset, Lake, open_dataset
from crowd_pipeline.lake.datasets.media import read_index

_SIDE = 1024


def jpeg_reader(lake: Lake, dataset: str) -> Callable[[str | None], bytes | None]:
    """Gives an image as a JPEG fit for a screen, without its metadata, or None if it cannot be read."""
    stored = open_dataset(lake, dataset)
    copies = cache(lambda: stored_copies(stored))

    def read_image(path: str) -> bytes:
        try:
            return stored.read_image(path)
        except OSError:
            # A picture that was missing at the launch is known to its question by the path in the table.
            return stored.read_image(copies().get(path.strip(), path))

    def read(path: str | None) -> bytes | None:
        picture = decode(image_bytes(path, read_image), _SIDE) if path else None
        if picture is None:
            return None
        picture.save(stream := io.BytesIO(), "JPEG", quality=90)
        return stream.getvalue()

    return read


def pictures_of(dataset: Dataset) -> Iterator[tuple[str, str | None]]:
    """Each path that the dataset's tables name, and its stored copy if any, with the latest batch last."""
    for file in dataset.files:
        yield from read_index(file, dataset).items()


def stored_copies(dataset: Dataset) -> dict[str, str]:
    """The latest copy of each picture that the dataset has, by the path that its table gives."""
    return {path.strip(): copy for path, copy in pictures_of(dataset) if copy}
