"""Run a partition in this process, as a run that shows in the UI's history."""

from functools import cache, partial
from uuid import uuid4

import dagster as dg
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin

from crowd_pipeline.defs.assets import label_assets
from crowd_pipeline.defs.factory import resources
from crowd_pipeline.defs.own_instance.history import keep_engines, quick_history
from crowd_pipeline.defs.own_instance.instance import CODE_LOCATION, end_dead_runs, open_instance
from crowd_pipeline.defs.resources import FINGERPRINT_TAG, OUTCOME_TAG, lock_tags
from crowd_pipeline.defs.scope import Scope
from crowd_pipeline.errors import CrowdPipelineError
from crowd_pipeline.lake import Outcome
from crowd_pipeline.lake.storage.file_io import is_storage_fault


def run_partition(outcome: Outcome) -> None:
    """Materialise every asset of an outcome. The caller holds the partition's lock."""
    lake, key = outcome.build.lake, outcome.build.partition.key
    scope, run_id = Scope(lake), str(uuid4())
    # No retries: whoever stopped this command does not expect the daemon to go on with it.
    tags = lock_tags(lake, key, run_id) | {"dagster/max_retries": "0"}
    tags |= {OUTCOME_TAG: "trial"} if outcome.is_trial else {FINGERPRINT_TAG: outcome.key}
    settings = outcome.build.trial_settings | {"accept": outcome.accept}
    config = {
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
        "resources": {scope.name("settings"): {"config": settings}},
    }
    definitions = dg.Definitions(label_assets(scope), jobs=[scope.job], resources=resources(scope, outcome))
    job = definitions.resolve_job_def(scope.job.name)
    repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(CODE_LOCATION), "__repository__")
    with quick_history(lake.dagster_home), open_instance(lake) as instance:
        keep_engines(instance)
        end_dead_runs(instance, lake, holding=key)
        instance.add_dynamic_partitions(scope.name("datasets"), [key])
        # Dagster asks this several times for each input, and the run's one partition has just been added.
        instance.has_dynamic_partition = cache(instance.has_dynamic_partition)  # type: ignore[method-assign]
        # The UI re-executes a run in the code location that it names, and `execute_in_process` names none.
        instance.create_run_for_job = partial(  # type: ignore[method-assign]
            instance.create_run_for_job, remote_job_origin=RemoteJobOrigin(repository, job.name)
        )
        try:
            job.execute_in_process(config, instance=instance, partition_key=key, tags=tags, run_id=run_id)
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
        except Exception as error:
            if cause := _fixable_cause(error):
                raise cause from None
            raise


def _fixable_cause(error: BaseException | None) -> BaseException | None:
    while error is not None and not (isinstance(error, CrowdPipelineError) or is_storage_fault(error)):
        error = error.__cause__
    return error
