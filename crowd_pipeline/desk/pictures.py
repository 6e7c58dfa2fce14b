"""Items' pictures travel inside the page, so no address names one and no browser can ask for a file."""

from base64 import b64encode
from functools import lru_cache

from crowd_pipeline.campaign.platforms.pictures import jpeg_reader
from crowd_pipeline.lake import Lake


class Pictures:
    def __init__(self, lake: Lake) -> None:
        self._reader = lru_cache(64)(lambda dataset: jpeg_reader(lake, dataset))

    def data_uri(self, dataset: str, path: str | None) -> str | None:
        """None unless the path is of one of the dataset's own images."""
        jpeg = self._reader(dataset)(path) if path else None
        return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}" if jpeg else None
