import itertools
import json
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import dagster as dg
import pytest
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.scheduler.instigation import TickData, TickStatus

from crowd_pipeline import InputError
from crowd_pipeline.defs import build_definitions
from crowd_pipeline.defs.housekeeping import forget_runs, prune_runs
from crowd_pipeline.defs.own_instance.instance import open_instance
from crowd_pipeline.defs.resources import lock_tags
from crowd_pipeline.lake import Lake
from crowd_pipeline_tests.lake.ledger.postgres import postgres
from crowd_pipeline_tests.lakes import command, contents, csv

NUMBERS = itertools.count()
LABELS = dg.AssetKey("worker_quality")
SCHEMA_CHECK = dg.AssetCheckKey(LABELS, "schema_matches")


def run(lake, dataset, worker):
    """With a new item, so that there is something to do."""
    csv(lake.raw(dataset) / "annotations.csv", f"a,{worker},cat", "a,bo,cat", f"b{next(NUMBERS)},bo,dog")
    command(lake, "run", dataset)


def holding(lake, text):
    return [path for path, content in contents(lake.dagster_home).items() if text.encode() in content]


def partitions_of_runs(instance):
    return [each.tags["dagster/partition"] for each in instance.get_runs()]


@pytest.fixture(scope="module")
def three_runs(tmp_path_factory):
    lake = Lake.open(tmp_path_factory.mktemp("lake"))
    for dataset, worker in (("my-pets", "ann"), ("pets", "zebedee"), ("pets", "zebedee")):
        run(lake, dataset, worker)
    return lake


@pytest.fixture
def lake(three_runs, tmp_path):
    return Lake.open(shutil.copytree(three_runs.url, tmp_path / "lake"))


def test_no_byte_of_a_forgotten_dataset_stays_while_the_ui_is_connected(lake):
    with open_instance(lake) as instance:
        cursor = json.dumps({"pets__observed": "0"})
        instance.create_tick(
            TickData("a", "b", InstigatorType.SENSOR, TickStatus.SKIPPED, 1.0, cursor=cursor)
        )
        instance.delete_run(instance.get_runs()[1].run_id)  # As the UI does, which leaves much behind.
        last_id = instance.event_log_storage.get_maximum_record_id()
    assert holding(lake, "zebedee")
    with closing(sqlite3.connect(lake.dagster_home / "history/runs/index.db")) as ui:
        ui.execute("UPDATE event_logs SET step_key = 'x' WHERE event LIKE '%zebedee%'")  # Fills the log.
        ui.commit()
        assert forget_runs(lake, "pets") == 1
        assert holding(lake, "zebedee") == holding(lake, '"pets__') == holding(lake, "/pets/") == []
    with open_instance(lake) as instance:
        (kept,) = instance.get_runs()
        assert instance.get_dynamic_partitions("crowd_datasets") == ["my-pets__observed"]
        assert instance.get_latest_materialization_event(LABELS).run_id == kept.run_id
        assert instance.event_log_storage.get_maximum_record_id() > last_id
    assert [path.name for path in (lake.dagster_home / "storage").iterdir()] == [kept.run_id]
    run(lake, "pets", "cy")


def test_a_killed_run_is_forgotten_and_one_that_waits_for_the_lock_is_not(lake):
    with open_instance(lake) as instance:
        tags = {"dagster/partition": "pets__observed"}
        for run_id, more in (("waits", {}), ("killed", lock_tags(lake, "pets__observed", "killed"))):
            instance.add_run(dg.DagsterRun("job", run_id, tags=tags | more))
        assert forget_runs(lake, "pets") == 3
        assert (instance.has_run("waits"), instance.has_run("killed")) == (True, False)


def test_runs_of_unpartitioned_assets_are_forgotten(lake):
    defs = build_definitions(lake, "own", dataset="pets")
    with open_instance(lake) as instance:
        dg.materialize(
            defs.assets, resources=defs.resources, instance=instance, selection="own/raw_crowd_labels"
        )
    assert forget_runs(lake, "pets") == 3
    assert holding(lake, "zebedee") == []


def test_pruning_keeps_the_young_and_the_latest_of_each_partition(lake):
    assert "0 runs" in command(lake, "prune", "--older-than", 0.05, "--keep", 0)
    with open_instance(lake) as instance:
        latest, _, other = instance.get_run_ids()
        assert "1 run\n" in command(lake, "prune", "--older-than", 0, "--keep", 1)
        assert instance.get_run_ids() == [latest, other]
        assert instance.get_materialized_partitions(LABELS) == {"pets__observed", "my-pets__observed"}
        failed = {"tags": {"dagster/partition": "pets__observed"}, "status": dg.DagsterRunStatus.FAILURE}
        instance.add_run(dg.DagsterRun("crowd_correct_labels", "failed", **failed))
        instance.add_run(dg.DagsterRun("billing", "another project's", status=dg.DagsterRunStatus.SUCCESS))
    assert prune_runs(lake, timedelta(0), keep=1) == 0  # The run that published stays too.
    assert prune_runs(lake, timedelta(0), keep=0) == 3
    assert sum(map(len, contents(lake.dagster_home).values())) < 500_000
    with pytest.raises(InputError, match="negative"):
        prune_runs(lake, timedelta(0), keep=-1)


def test_an_earlier_run_keeps_its_steps_and_materialisations_in_a_tenth_of_the_space(lake):
    with open_instance(lake) as instance:
        latest, earlier, other = ids = instance.get_run_ids()
        sizes = [(lake.dagster_home / "history" / "runs" / f"{each}.db").stat().st_size for each in ids]
        assert 8 * sizes[1] < min(sizes[0], sizes[2])
        assert len(instance.get_run_step_stats(earlier)) == len(instance.get_run_step_stats(latest))
        assert [each.run_id for each in instance.fetch_materializations(LABELS, 9).records] == ids
        checks = instance.event_log_storage.get_asset_check_execution_history(SCHEMA_CHECK, 9)
        assert [each.run_id for each in checks] == [latest, other]


def test_a_lake_without_history_gets_none(tmp_path):
    assert forget_runs(tmp_path, "pets") == prune_runs(tmp_path, timedelta(0), 0) == 0
    assert list(tmp_path.iterdir()) == []


def test_a_history_in_postgres(tmp_path):
    pytest.importorskip("dagster_postgres", reason="needs the cluster extra")
    lake = Lake.open(tmp_path)
    with postgres() as new_database:
        lake.dagster_home.mkdir()
        config = {"storage": {"postgres": {"postgres_url": new_database()}}, "telemetry": {"enabled": False}}
        (lake.dagster_home / "dagster.yaml").write_text(json.dumps(config))
        for dataset, worker in (("birds", "ann"), ("birds", "ann"), ("pets", "zebedee")):
            run(lake, dataset, worker)
        assert (prune_runs(lake, timedelta(0), keep=1), forget_runs(lake, "pets")) == (1, 1)
        with open_instance(lake) as instance, instance.run_storage.connect() as database:
            assert partitions_of_runs(instance) == ["birds__observed"]
            for table in database.exec_driver_sql("SELECT relname FROM pg_stat_user_tables").scalars().all():
                rows = str(database.exec_driver_sql(f"SELECT * FROM {table}").all())
                assert "zebedee" not in rows
                assert "pets__" not in rows
