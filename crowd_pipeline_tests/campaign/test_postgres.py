"""The same jobs with the ledger on a real Postgres server."""

import pandas as pd
import pytest
import sqlalchemy as sa

from crowd_pipeline.campaign import Campaign, import_prelabels, query_prelabels
from crowd_pipeline.defs.own_instance.instance import open_instance
from crowd_pipeline.errors import CrowdPipelineError, InputError
from crowd_pipeline.lake import Lake, refresh
from crowd_pipeline.lake.ledger.database import Ledger, open_ledger
from crowd_pipeline.lake.storage.locks import Busy
from crowd_pipeline_tests import programs
from crowd_pipeline_tests.campaign import test_kills, test_planning, test_serving
from crowd_pipeline_tests.campaign.platforms.contract import PlatformContract
from crowd_pipeline_tests.campaign.platforms.test_desk import ServedCrowd
from crowd_pipeline_tests.campaign.platforms.test_files import Vendor
from crowd_pipeline_tests.campaign.shop import ITEMS, make_shop, spec, work
from crowd_pipeline_tests.lake.ledger.postgres import pgbouncer, postgres


@pytest.fixture(scope="module")
def new_database():
    with postgres() as make:
        yield make


@pytest.fixture
def lake(tmp_path, new_database, monkeypatch):
    monkeypatch.setenv("CROWD_PIPELINE_LEDGER", url := new_database())
    make_shop(lake := Lake.open(tmp_path / "lake"))
    yield lake
    open_ledger(url).engine.dispose()


class TestContract(PlatformContract):
    @pytest.fixture(params=["desk", "files"])
    def crowd(self, request, campaign, tmp_path):
        return ServedCrowd(campaign) if request.param == "desk" else Vendor(campaign, tmp_path)


def test_a_ledger_of_the_first_revision_is_migrated_with_its_answers(lake):
    campaign = Campaign(lake)
    job = campaign.launch(campaign.plan(spec(size=3, answers=1))).name
    work(campaign, job, "ann")
    before = campaign.results(job)
    with open_ledger(lake.ledger_url).engine.begin() as connection:
        connection.exec_driver_sql("ALTER TABLE answers DROP COLUMN confidence")
        connection.exec_driver_sql("UPDATE ledger_version SET version_num = '0001'")
    Ledger(lake.ledger_url).engine.dispose()
    pd.testing.assert_frame_equal(campaign.results(job), before)


test_many_people_at_once = test_serving.test_many_people_at_once_keep_the_budget_and_lose_no_answer
test_undo = test_serving.test_an_expert_undoes_a_label_and_marks_the_item_unsolvable
test_launches_at_once = test_planning.test_launches_at_once_make_one_job


def test_a_killed_launch_holds_no_lock(campaign, lake):
    test_kills.test_a_killed_launch(campaign, lake, "before commit 2")


def test_a_newer_ledger_is_refused(lake):
    with open_ledger(lake.ledger_url).write() as session:
        session.execute(sa.text("UPDATE ledger_version SET version_num = '9999'"))
    with pytest.raises(CrowdPipelineError, match="newer crowd-pipeline"):
        Ledger(lake.ledger_url)


def test_a_query_reads_and_cannot_write(lake):
    query = "SELECT item, label, confidence::numeric FROM prelabels WHERE item LIKE 'i0%'"
    assert query_prelabels(lake.ledger_url, query)["confidence"].tolist() == [0.75] * 10
    with pytest.raises(InputError, match="read-only transaction"):
        query_prelabels(lake.ledger_url, "SELECT nextval('jobs_id_seq') AS item, 'a' AS label")


@pytest.mark.parametrize("call", [Ledger, lambda url: query_prelabels(url, "SELECT 1")])
def test_a_server_that_is_down_is_named_without_its_password(call):
    with pytest.raises(CrowdPipelineError, match="Connection refused") as caught:
        call(f"postgresql+psycopg2://crowd:secret@127.0.0.1:{programs.free_port()}/none")
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("scheme", ["postgresql", "postgres"])
def test_a_plain_url_through_pgbouncer_serves_the_ledger_the_locks_and_queries(
    new_database, tmp_path, monkeypatch, scheme
):
    with pgbouncer(new_database()) as pooled:
        url = pooled.replace("postgresql+psycopg2", scheme)
        monkeypatch.setenv("CROWD_PIPELINE_LEDGER", url)
        monkeypatch.setenv("CROWD_PIPELINE_LOCKS", url)
        make_shop(lake := Lake.open(tmp_path / "lake"))
        campaign = Campaign(lake)
        work(campaign, campaign.launch(campaign.plan(spec(size=3))).name, "ann")
        assert refresh(lake, "shop").summary["votes"] == ITEMS + 3
        assert len(query_prelabels(url, "SELECT item, label FROM prelabels")) == ITEMS
        with lake.lock("a"), pytest.raises(Busy), lake.lock("a", wait=False):
            pass
        with lake.lock("a", wait=False):
            open_ledger(url).engine.dispose()


def test_a_query_is_cut_off_at_the_row_limit(new_database, monkeypatch):
    monkeypatch.setattr("crowd_pipeline.campaign.prelabels.MAX_ROWS", 10)
    fails_late = "SELECT n AS item, 1 / (5000 - n) AS label FROM generate_series(1, 5000) n"
    with pytest.raises(InputError, match="more than 10 rows"):
        query_prelabels(new_database(), fails_late)


def test_a_nul_comes_back_from_the_ledger_as_it_went_in(campaign, lake):
    table = pd.DataFrame({"item": ["a\0b", "c"], "label": ["x\0y", "z"], "confidence": 0.6})
    import_prelabels(lake, "odd", table.assign(text=["some words \0 of text", "other words of text"]), "t")
    job = campaign.launch(campaign.plan(spec(dataset="odd", kind="relabel", guidelines="\0", budget=1))).name
    assert sorted(work(campaign, job, "eve", lambda item, proposed: "x\0y")) == ["a\0b", "c"]
    campaign.exclude(job, "eve", "why\0")
    assert campaign.workers(job)["reason"].tolist() == ["why\0"]
    work(campaign, job, "ann", lambda item, proposed: "x\0y")
    labels = refresh(lake, "odd").result().labels
    assert labels[["item", "label"]].to_numpy().tolist() == [["a\0b", "x\0y"], ["c", "x\0y"]]
    with pytest.raises(InputError, match="no job called"):
        campaign.status("\0")


def test_a_plain_url_for_dagsters_own_database_is_explained(new_database, tmp_path):
    pytest.importorskip("dagster_postgres")
    lake, url = Lake.open(tmp_path), new_database().replace("postgresql+psycopg2", "postgres")
    lake.dagster_home.mkdir()
    (lake.dagster_home / "dagster.yaml").write_text(f"storage: {{postgres: {{postgres_url: '{url}'}}}}")
    with pytest.raises(InputError, match=r"own database with postgresql\+psycopg2://"):
        open_instance(lake)
