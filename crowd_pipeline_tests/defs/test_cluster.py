"""The set-up of docs/cluster.md, with real servers on loopback."""

import json
import os
import re
import signal
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import dagster as dg
import fsspec
import httpx
import pandas as pd
import pytest
from upath import UPath

from crowd_pipeline import InputError, correct_labels, load_labels
from crowd_pipeline.defs.own_instance.instance import open_instance
from crowd_pipeline.defs.resources import FINGERPRINT_TAG
from crowd_pipeline.lake import Lake, Outcome, Partition, import_source, result_history
from crowd_pipeline.pipeline import STAGES
from crowd_pipeline_tests import programs
from crowd_pipeline_tests.lake.ledger.postgres import postgres
from crowd_pipeline_tests.lakes import QUICK, crowd

CANCELED = dg.DagsterRunStatus.CANCELED
BACKFILL = """mutation ($backfill: LaunchBackfillParams!) {
  launchPartitionBackfill(backfillParams: $backfill) { __typename ... on PythonError { message } }
}"""


def graphql(url, query, **variables):
    request = {"query": query, "variables": variables}
    return httpx.post(f"{url}/graphql", json=request, timeout=120, trust_env=False).json()["data"]


def start_s3(servers, folder):
    folder.mkdir()
    keys = [{"accessKey": "dummy", "secretKey": "dummy-secret"}]
    identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": programs.free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    options = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 30,
        "volume.minFreeSpace": "100MiB",
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [programs.require("weed"), "server", *(f"-{key}={value}" for key, value in options.items())]
    servers.enter_context(programs.serve(command, ports["s3.port"], cwd=folder))
    return f"http://127.0.0.1:{ports['s3.port']}"


def start_redis(servers):
    port = programs.free_port()
    command = [programs.require("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    servers.enter_context(programs.serve(command, port))
    return f"redis://127.0.0.1:{port}"


@pytest.fixture
def servers():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def cluster(servers, tmp_path, monkeypatch):
    for module in ("s3fs", "dagster_celery", "dagster_postgres"):
        pytest.importorskip(module, reason="needs the cluster and s3 extras")
    new_database, redis = servers.enter_context(postgres()), start_redis(servers)
    ledger, home = new_database(), tmp_path / "dagster"
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {
        "AWS_ENDPOINT_URL": start_s3(servers, tmp_path / "s3"),
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "127.0.0.1",
        "CROWD_PIPELINE_LAKE": "s3://labels/lake",
        "CROWD_PIPELINE_LEDGER": ledger,
        "CROWD_PIPELINE_LOCKS": ledger,
        "CROWD_PIPELINE_DAGSTER_HOME": str(home),
        "DAGSTER_HOME": str(home),
        "DAGSTER_POSTGRES_URL": new_database(),
        "CELERY_BROKER_URL": f"{redis}/0",
        "CELERY_RESULT_BACKEND": f"{redis}/1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    home.mkdir()
    manual = (Path(__file__).parents[2] / "docs" / "cluster.md").read_text()
    (home / "dagster.yaml").write_text(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1])

    def bucket_is_ready():
        with suppress(OSError):
            fsspec.filesystem("s3").makedirs("labels", exist_ok=True)
            return UPath("s3://labels/ready").write_bytes(b"yes")

    programs.wait_for(bucket_is_ready, what="S3")
    return Lake.open()


def test_a_backfill_across_two_workers_survives_the_loss_of_one(cluster, servers, tmp_path):
    crowds = {f"pets{seed}": crowd(seed=seed) for seed in range(3)}
    for name, data in crowds.items():
        import_source(cluster, str(data.save(tmp_path / name)))
    keys = [f"{name}__observed" for name in crowds]
    instance = servers.enter_context(open_instance(cluster))
    instance.add_dynamic_partitions("crowd_datasets", keys)
    for name in crowds:  # As if the sensor had tried these files, so that it starts no run of its own.
        partition = Partition(name)
        tags = {FINGERPRINT_TAG: Outcome.open(cluster, partition).key, "dagster/partition": partition.key}
        instance.add_run(dg.DagsterRun("crowd_correct_labels", tags=tags, status=CANCELED))

    def statuses():
        return sorted(
            run.status.value for run in instance.get_runs() if run.is_finished and run.status != CANCELED
        )

    def started(tag=""):
        runs = [run for run in instance.get_runs() if run.status.value == "STARTED"]
        return [run for run in runs if not tag or run.tags.get(tag, "").endswith(run.run_id)]

    with ExitStack() as locks:
        for key in keys:
            locks.enter_context(cluster.lock(key))
        celery = [sys.executable, "-m", "celery", "--app", "dagster_celery.app", "worker", "--concurrency", 1]
        workers = [
            servers.enter_context(programs.serve([*celery, "--disable-prefetch", "-n", name], cwd=tmp_path))
            for name in ("one", "two")
        ]
        url = f"http://127.0.0.1:{(port := programs.free_port())}"
        ui = [sys.executable, "-m", "crowd_pipeline", "ui", "--port", port]
        servers.enter_context(programs.serve(ui, f"{url}/server_info", cwd=tmp_path))
        assets = [{"path": [name]} for name in (*STAGES, "published_labels", "quality_report")]
        answer = graphql(url, BACKFILL, backfill={"assetSelection": assets, "partitionNames": keys})
        assert answer["launchPartitionBackfill"] == {"__typename": "LaunchBackfillSuccess"}

        programs.wait_for(lambda: len(started()) == 2, 300, "a run on each worker")
        assert started("crowd/lock") == []  # This process holds the locks, as another machine might.
    programs.wait_for(lambda: len(started("crowd/lock")) == 2, what="both runs to take their locks")
    os.killpg(workers[0].pid, signal.SIGKILL)

    programs.wait_for(lambda: len(statuses()) == 4, 400, "three runs and a retry")
    assert statuses() == ["FAILURE", *["SUCCESS"] * 3]
    for name, data in crowds.items():
        alone = correct_labels(data.votes, data.features, settings=QUICK)
        pd.testing.assert_frame_equal(load_labels(name).labels, alone.labels)
        assert len(result_history(cluster, name)) == 1


def test_a_remote_lake_has_no_local_default_for_its_locks():
    with pytest.raises(InputError, match="CROWD_PIPELINE_LOCKS"):
        Lake.open("memory://lake").lock("pets__observed")
