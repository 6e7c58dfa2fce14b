"""`build_definitions` for one dataset, as a Dagster component."""

import os
from typing import Any

import dagster as dg
from pydantic import Field

from crowd_pipeline.defs.factory import build_definitions
from crowd_pipeline.lake.storage.layout import LAKE


class CrowdDataset(dg.Component, dg.Model, dg.Resolvable):
    """The assets that correct one dataset's labels, with their job, sensors and nightly schedule.

    Example:
        >>> defs = dg.build_defs_for_component(CrowdDataset(dataset="tickets", votes="ticket_votes"))
        >>> [job.name for job in defs.jobs]
        ['crowd_tickets_correct_labels']
    """

    dataset: str = Field(description="The dataset's name in the lake.")
    votes: str | None = Field(
        default=None,
        description="The key of an asset that gives the votes as a DataFrame, as in warehouse/votes. "
        "Without it, the dataset's files in the lake are read.",
    )
    features: str | None = Field(default=None, description="The same for the items' features.")
    gold: str | None = Field(default=None, description="The same for gold labels.")
    settings: dict[str, Any] | None = Field(default=None, description="Settings to save with those votes.")
    lake: str | None = Field(
        default=None,
        description=f"A folder, from the project's root, or an s3:// URL. By default {LAKE}, else data_lake.",
    )
    key_prefix: str | None = Field(
        default=None, description="Goes before every asset key. By default, the dataset's name."
    )
    automation: bool = Field(default=True, description="Whether to include the sensors and the schedule.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        """Dagster calls this when it loads a `defs.yaml`.

        Args:
            context: Gives the project's root.

        Returns:
            What `build_definitions` gives for the attributes.

        Raises:
            InputError: A name or a setting is wrong, or the lake cannot be opened.

        Example:
            >>> tickets = CrowdDataset(dataset="tickets", automation=False)
            >>> len(dg.build_defs_for_component(tickets).assets)
            12
        """
        lake = self.lake or (None if os.environ.get(LAKE) else "data_lake")
        if lake and "://" not in lake and not lake.startswith("~"):
            lake = str(context.project_root / lake)
        votes, features, gold = (
            key.split("/") if key else None for key in (self.votes, self.features, self.gold)
        )
        return build_definitions(
            lake,
            (self.key_prefix or self.dataset).split("/"),
            self.automation,
            dataset=self.dataset,
            votes=votes,
            features=features,
            gold=gold,
            settings=self.settings,
        )
