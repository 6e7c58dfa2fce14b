"""Items' pictures travel inside the page, so no address names one and no browser can ask for a file."""

from base64 import b64encode
from collections.abc import Callable, Iterable

from crowd_pipeline.campaign.platforms.pictures import jpeg_reader
from crowd_pipeline.desk.caching import briefly_cached
from crowd_pipeline.errors import CrowdPipelineError, InputError
from crowd_pipeline.features.images import image_bytes
from crowd_pipeline.lake import Lake, open_dataset


class Pictures:
    def __init__(self, lake: Lake, clock: Callable[[], float]) -> None:
        self._lake = lake
        self._reader = briefly_cached(lambda dataset: jpeg_reader(lake, dataset), 64, clock)
        # Several workers get a question within moments, and a large photograph is slow to shrink.
        self.data_uri = briefly_cached(self._data_uri, 128, clock)

    def count_missing(self, dataset: str, paths: Iterable[str]) -> int:
        read_image = open_dataset(self._lake, dataset).read_image
        return sum(not image_bytes(path, read_image) for path in paths)

    def _data_uri(self, dataset: str, path: str | None) -> str | None:
        """None unless the path is of one of the dataset's own images."""
        try:
            jpeg = self._reader(dataset)(path) if path else None
        except InputError as error:  # A damaged dataset is not the visitor's to fix, or to hear about.
            raise CrowdPipelineError(str(error)) from None
        return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}" if jpeg else None
