"""What one running desk holds."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from crowd_pipeline.campaign import Campaign, JobSpec
from crowd_pipeline.campaign.answer_kinds.base import AnswerKind
from crowd_pipeline.campaign.planning.dataset_kind import with_dataset_kind
from crowd_pipeline.campaign.platforms.model.endpoint import ModelServer
from crowd_pipeline.campaign.running.job_store import JobStore
from crowd_pipeline.desk.access.accounts import Accounts
from crowd_pipeline.desk.access.limits import Limit, LoginLimit
from crowd_pipeline.desk.caching import briefly_cached
from crowd_pipeline.desk.chores import Chores
from crowd_pipeline.desk.drafts import Drafts
from crowd_pipeline.desk.model_jobs import ModelJobs
from crowd_pipeline.desk.pictures import Pictures
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import Lake
from crowd_pipeline.lake.housekeeping import ForgetRuns
from crowd_pipeline.lake.ledger.receipts import check_ledger


@dataclass(frozen=True)
class Options:
    """What only the person who starts the desk can set."""

    url: str | None = None
    """Where people reach the desk. Unset, links begin with the address in the requester's browser."""
    databases: Mapping[str, str] = field(default_factory=dict, repr=False)
    """SQLAlchemy URLs by name. A browser sees and sends only the names."""
    max_upload: int = 100 * 10**6
    endpoints: Mapping[str, ModelServer] = field(default_factory=dict)
    """The servers of language models, by name. A browser sends only the name."""
    forget_runs: ForgetRuns | None = None
    """Deletes a removed dataset's runs from Dagster's history."""

    def __post_init__(self) -> None:
        if self.url is not None and not re.fullmatch(r"https?://[^/?#\s]+/?", self.url):
            raise InputError("The desk's URL must be a host with no path, such as https://desk.example.org.")
        if len({server.address for server in self.endpoints.values()}) < len(self.endpoints):
            raise InputError("Two endpoints have the same URL, and a job knows only its URL. Name each once.")


class Desk:
    def __init__(self, lake: Lake, options: Options, clock: Callable[[], float] = time.time) -> None:
        check_ledger(lake)
        lake.prepare()
        self.lake = lake
        self.options = options
        self.campaign = Campaign(lake, clock)
        self.job_store = JobStore(lake, clock)
        self.model_jobs = ModelJobs(self.campaign, options.endpoints)
        self.logins = LoginLimit()
        self.admissions = Limit({"address": 500})
        self.accounts = Accounts(lake.ledger_url, clock, self.logins.start_afresh)
        self.chores = Chores()
        self.drafts = Drafts()
        self.forget_cached()

    def forget_cached(self) -> None:
        """Call when a dataset's files have changed, so that the next page shows it."""
        clock = self.job_store.clock
        self.pictures = Pictures(self.lake, clock)
        self.spec: Callable[[str], JobSpec] = briefly_cached(
            lambda job: self.campaign.status(job).spec, 1024, clock
        )
        """A job's settings."""

    def asks_for(self, dataset: str) -> AnswerKind:
        """What the dataset's jobs ask for. Raises `InputError` if no job can."""
        return with_dataset_kind(self.job_store, JobSpec(dataset=dataset, kind="label")).asks_for
