"""Items' images for platforms that cannot reach the lake."""

import io
from collections.abc import Callable

from crowd_pipeline.features.images import decode, image_bytes
from crowd_pipeline.lake import Lake, open_dataset

_SIDE = 1024


def jpeg_reader(lake: Lake, dataset: str) -> Callable[[str | None], bytes | None]:
    """Gives an image as a JPEG fit for a screen, without its metadata, or None if it cannot be read."""
    read_image = open_dataset(lake, dataset).read_image

    def read(path: str | None) -> bytes | None:
        picture = decode(image_bytes(path, read_image), _SIDE) if path else None
        if picture is None:
            return None
        picture.save(stream := io.BytesIO(), "JPEG", quality=90)
        return stream.getvalue()

    return read
