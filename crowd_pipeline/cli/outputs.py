"""Refuse, before any work, an output that can't be written or that would destroy something."""

from collections.abc import Iterable
from pathlib import Path

from crowd_pipeline import ingest
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import Lake
from crowd_pipeline.lake.dataset import role_of


def check_outputs(outputs: Iterable[Path | None], lake: Lake, inputs: Iterable[Path | None] = ()) -> None:
    """An input is a file, or a folder laid out like a raw dataset."""
    taken = {path.expanduser().resolve() for path in inputs if path}
    for output in filter(None, outputs):
        ingest.check_output(output)
        path = output.resolve()
        in_folder = path.parent in taken and path.exists() and role_of(path.name)
        if path in taken or in_folder or path.is_relative_to(str(lake.root / "raw")):
            raise InputError(
                f"Writing {output} would overwrite an input or another output. Choose another path."
            )
        taken.add(path)
