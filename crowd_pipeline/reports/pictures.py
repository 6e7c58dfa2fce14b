"""Pictures that travel inside a page."""

import io
from base64 import b64encode

from crowd_pipeline.features.images import ReadImage, decode, image_bytes

THUMBNAIL_SIDE = 224


def thumbnail(path: str, read_image: ReadImage | None) -> str | None:
    """A small copy as a data URI, without the file's metadata, or None if the image is missing or broken."""
    image = decode(image_bytes(path, read_image), THUMBNAIL_SIDE)
    if image is None:
        return None
    image.info.clear()
    file = io.BytesIO()
    image.save(file, "JPEG", quality=75)
    return f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"
