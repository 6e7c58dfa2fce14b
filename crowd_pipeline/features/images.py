"""Open images from paths, never from the network."""

import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from PIL.Image import Image

ReadImage = Callable[[str], bytes]
"""Gives the bytes of an image from its path as the features table has it, or raises `OSError`."""

# Pillow opens some other formats by running another program.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "AVIF")


def is_remote(path: str) -> bool:
    """Whether this is an address or a network share rather than a path on this machine."""
    return re.match(r"[A-Za-z][\w+.-]+://|//|\\\\", path) is not None


def image_bytes(path: str, read_image: ReadImage | None) -> bytes | None:
    """An image's file, or None if it is not here. Without `read_image`, from the working directory."""
    if is_remote(path):
        return None
    try:
        return read_image(path) if read_image else Path(path.replace("\\", "/")).expanduser().read_bytes()
    except (OSError, ValueError, RuntimeError):
        return None


def decode(content: bytes | None, side: int) -> "Image | None":
    """The picture as a person sees it, in RGB and within `side` pixels, or None if the file is broken."""
    from PIL import Image, ImageOps

    try:
        file = Image.open(io.BytesIO(content or b""), formats=_FORMATS)
        file.draft(None, (side, side))
        image = ImageOps.exif_transpose(file)
        if image.mode.startswith(("I", "F")):
            # Pillow clips deep greys to 255 instead of scaling them, which turns a scan white.
            grey = np.nan_to_num(np.asarray(image, dtype=np.float32))
            image = Image.fromarray(((grey - grey.min()) * 255 / (np.ptp(grey) or 1)).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image = image.convert("RGB")
        image.thumbnail((side, side))
    except Exception:  # A damaged file can make a decoder raise nearly anything.
        return None
    return image
