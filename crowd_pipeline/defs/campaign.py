"""The sensor that collects jobs' answers and reruns their datasets. It never launches a job."""

from typing import TYPE_CHECKING

import dagster as dg

from crowd_pipeline.defs.automation import is_running, run_if_stale, sensor_result
from crowd_pipeline.defs.scope import Scope
from crowd_pipeline.errors import CrowdPipelineError
from crowd_pipeline.lake import Partition, latest_result, ledger

if TYPE_CHECKING:
    from crowd_pipeline.campaign import Campaign

EVERY_SECONDS = 60


def answers_sensor(scope: Scope) -> dg.SensorDefinition:
    @dg.sensor(
        name=scope.name("answers"),
        job=scope.job,
        minimum_interval_seconds=EVERY_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Collects the answers to launched jobs, and reruns the datasets that have new ones.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        if not ledger.exists(scope.lake.ledger_url):
            return dg.SkipReason("There are no jobs.")
        from crowd_pipeline.campaign import Campaign

        campaign = Campaign(scope.lake)
        requests, problems = [], []
        for dataset in sorted({job.spec.dataset for job in campaign.jobs()} & set(scope.datasets())):
            problems += _collect(campaign, dataset)
            try:
                if request := _rerun(scope, context.instance, dataset):
                    requests.append(request)
            except (CrowdPipelineError, OSError) as error:
                problems.append(f"{dataset}: {error}")
        # One platform that is down must not hold back the answers from others, nor go unseen.
        if problems and not requests:
            raise dg.Failure("\n".join(problems))
        for problem in problems:
            context.log.warning(problem)
        return sensor_result(scope, context.instance, requests)

    return sensor


def _collect(campaign: "Campaign", dataset: str) -> list[str]:
    problems = []
    for job in campaign.jobs(dataset):
        if job.state == "running" or (job.state == "finished" and job.awaited):
            try:
                campaign.collect(job.name)
            except (CrowdPipelineError, OSError) as error:
                problems.append(f"{job.name}: {error}")
    return problems


def _rerun(scope: Scope, instance: dg.DagsterInstance, dataset: str) -> dg.RunRequest | None:
    partition, last = Partition(dataset), latest_result(scope.lake, dataset)
    if ledger.position(scope.lake.ledger_url, dataset) == (last.manifest.ledger_position if last else 0):
        return None
    # Answers can come faster than runs end. The first tick after this run takes them all.
    return None if is_running(scope, instance, partition) else run_if_stale(scope, partition)
