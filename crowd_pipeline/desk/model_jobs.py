"""Ask language models in the background, on the servers that whoever started the desk has named."""

import logging
import threading
from collections.abc import Mapping

from crowd_pipeline.campaign import Campaign, Status
from crowd_pipeline.campaign.platforms.model.endpoint import ModelServer, using
from crowd_pipeline.desk.pages import plainly
from crowd_pipeline.errors import CrowdPipelineError, InputError

log = logging.getLogger(__name__)


class ModelJobs:
    def __init__(self, campaign: Campaign, servers: Mapping[str, ModelServer]) -> None:
        self._campaign = campaign
        self._servers = {server.address: server for server in servers.values()}
        self._threads: dict[str, threading.Thread] = {}
        self._problems: dict[str, str] = {}
        self._lock = threading.Lock()

    def can_ask(self, job: Status) -> bool:
        return job.endpoint in self._servers

    def is_asking(self, job: Status) -> bool:
        return job.key in self._threads and self._threads[job.key].is_alive()

    def problem(self, job: Status) -> str | None:
        """Why the desk last stopped asking before the job's end."""
        return self._problems.get(job.key)

    def ask(self, job: Status) -> None:
        """Go on with a launched job. If the desk is stopped meanwhile, that counts as a kill."""
        if not self.can_ask(job):
            raise InputError(
                f"This job was agreed for {job.endpoint}, which is none of this desk's endpoints. "
                "Whoever launched it can go on with it from the command line."
            )
        with self._lock:
            if not self.is_asking(job):
                self._problems.pop(job.key, None)
                self._threads[job.key] = threading.Thread(target=self._run, args=[job], daemon=True)
                self._threads[job.key].start()

    def _run(self, job: Status) -> None:
        try:
            with using(self._servers[job.endpoint or ""]):
                self._campaign.resume(job.name)
        except CrowdPipelineError as error:
            self._problems[job.key] = plainly(error)
        except Exception:
            log.exception("Asking the model of %s failed", job.name)
            self._problems[job.key] = "The desk ran into a problem. The answers so far are kept."
