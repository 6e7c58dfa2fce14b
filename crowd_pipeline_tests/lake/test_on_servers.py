"""Bans, rollbacks, renaming, erasure and removal, with the lake on S3 and the ledger in Postgres."""

import sqlalchemy as sa

from crowd_pipeline.campaign import Campaign
from crowd_pipeline.lake import (
    ban_worker,
    dataset_names,
    erase_worker,
    refresh,
    remove_dataset,
    rename_dataset,
    rollback,
)
from crowd_pipeline.lake.ledger.database import open_ledger
from crowd_pipeline.lake.ledger.schema import Base
from crowd_pipeline_tests.defs.test_cluster import cluster, servers  # noqa: F401
from crowd_pipeline_tests.lake.test_erasure import ID, check_erased, fill
from crowd_pipeline_tests.lake.traces import traces


def in_the_database(lake):
    """Whether the id is in any page of the ledger's tables, those of deleted rows too."""
    page = "SELECT position(:id IN pg_read_binary_file(pg_relation_filepath(:table))) > 0"
    with open_ledger(lake.ledger_url).engine.connect() as connection:
        connection.exec_driver_sql("CHECKPOINT")
        values = ({"id": ID.encode(), "table": table} for table in Base.metadata.tables)
        return any(connection.scalar(sa.text(page), each) for each in values)


def test_a_dataset_from_its_first_ban_to_its_removal(cluster, tmp_path):  # noqa: F811
    from crowd_pipeline.defs.housekeeping import forget_runs

    lake, jobs = cluster, fill(cluster, tmp_path)
    ban_worker(lake, "shop", ID)
    assert refresh(lake, "shop").summary["ledger_votes"] == 5
    restored = rollback(lake, "shop", 1)
    rename_dataset(lake, "shop", "store")
    assert (dataset_names(lake), refresh(lake, "store").id) == (["store"], restored.id)
    rename_dataset(lake, "store", "shop")

    assert in_the_database(lake)
    erase_worker(lake, "shop", ID, forget_runs=forget_runs)
    check_erased(lake, jobs)
    assert not in_the_database(lake)

    remove_dataset(lake, "shop", forget_runs)
    assert (dataset_names(lake), traces(lake, "A fine piece"), Campaign(lake).jobs("shop")) == ([], [], [])
