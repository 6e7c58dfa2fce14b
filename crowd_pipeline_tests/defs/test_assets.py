import inspect
import shlex
from dataclasses import replace

import dagster as dg
import pandas as pd
import pytest
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run

from crowd_pipeline import correct_labels, load_labels
from crowd_pipeline.defs import build_definitions
from crowd_pipeline.lake import Lake, latest_result, refresh
from crowd_pipeline.lake.results.build import parents_of
from crowd_pipeline.pipeline import STAGES
from crowd_pipeline.settings import Settings
from crowd_pipeline_tests.lakes import QUICK, command, crowd, csv

KEY = "pets__observed"


def materialise(lake, selection=None, instance=None, key=KEY, **settings):
    defs, instance = build_definitions(lake), instance or dg.DagsterInstance.ephemeral()
    instance.add_dynamic_partitions("crowd_datasets", [key])
    return dg.materialize(
        defs.assets,
        selection=selection,
        resources=defs.resources,
        partition_key=key,
        instance=instance,
        run_config={"resources": {"crowd_settings": {"config": settings}}},
        raise_on_error=False,
    )


def metadata(run, asset):
    (made,) = run.asset_materializations_for_node(asset)
    return {key: entry.value for key, entry in made.metadata.items()}


def failure(run):
    return run.get_step_failure_events()[0].step_failure_data.error.to_string()


def failed_checks(run):
    return [check.check_name for check in run.get_asset_check_evaluations() if not check.passed]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    lake = Lake.open(tmp_path_factory.mktemp("lake"))
    crowd().save(lake.raw("pets"))
    return lake, materialise(lake)


def test_the_chain_gives_the_labels_of_python_and_passes_its_checks(whole):
    lake, run = whole
    assert run.success
    expected = correct_labels(crowd().votes, crowd().features, settings=QUICK)
    stored = load_labels("pets", lake=lake)
    for view in ("labels", "probabilities", "workers", "review"):
        pd.testing.assert_frame_equal(getattr(stored, view), getattr(expected, view))
    assert expected.summary.items() <= stored.summary.items()
    assert len(run.get_asset_check_evaluations()) > 2 * len(STAGES)
    assert failed_checks(run) == []


def test_the_metadata_is_worth_opening(whole):
    lake, run = whole
    labels, published = metadata(run, "corrected_labels"), latest_result(lake, "pets")
    assert (labels["items"], labels["accuracy"]) == (60, round(published.summary["accuracy"], 4))
    assert labels["estimated_accuracy"] == "not measured"
    assert len(labels["preview"].records) == 10
    assert "data:image/svg" in metadata(run, "clean_noisy_partitions")["loss_curves"]
    assert metadata(run, "published_labels")["published_result"] == published.id
    (made,) = run.asset_materializations_for_node("corrected_labels")
    assert made.tags["dagster/data_version"] == published.manifest.tables["corrected_labels"]


@pytest.mark.parametrize("asset", STAGES)
def test_an_asset_alone_makes_its_table_again_from_its_stored_parents(whole, asset):
    lake, _ = whole
    file = latest_result(lake, "pets").file(asset)
    before = file.read()
    file.path.unlink()
    run = materialise(lake, asset)
    assert run.success
    assert not metadata(run, asset)["reused"]
    assert file.read().rows.equals(before.rows)
    assert metadata(materialise(lake, asset), asset)["reused"]


@pytest.mark.parametrize("name", STAGES)
def test_an_assets_parameters_are_what_its_stage_reads_and_its_columns_are_described(lake, name, monkeypatch):
    described = {column: f"About {column}." for column in STAGES[name].schema.names}
    monkeypatch.setitem(STAGES, name, replace(STAGES[name], columns=described))
    asset = build_definitions(lake).resolve_assets_def(name)
    function = asset.op.compute_fn.decorated_fn
    assert (function.__name__, *inspect.signature(function).parameters) == (
        name,
        "context",
        *parents_of(name),
    )
    assert {key.path[-1] for key in asset.dependency_keys} == set(parents_of(name))
    columns = asset.get_asset_spec().metadata["dagster/column_schema"].columns
    assert {column.name: column.description for column in columns} == described


def test_the_io_manager_writes_the_value_that_it_is_given(lake):
    crowd().save(lake.raw("pets"), 'method = "majority"')
    table = refresh(lake, "pets").table("review_queue")

    @dg.asset(io_manager_key="crowd_io_manager")
    def review_queue():
        return replace(table, rows=table.rows.slice(0, 2))

    dg.materialize([review_queue], resources=build_definitions(lake, dataset="pets").resources)
    assert len(load_labels("pets", lake=lake).review) == 2


def test_a_stored_table_is_checked_again(lake):
    crowd().save(lake.raw("pets"), 'method = "majority"')
    file = refresh(lake, "pets").file("corrected_labels")
    file.write(replace(table := file.read(), rows=table.rows.slice(1), parts=dict(table.parts)))
    run = materialise(lake)
    assert failed_checks(run) == ["no_item_is_lost"]
    assert f"Delete {file.path}" in failure(run)
    assert all(words in failure(run) for words in (KEY, "The last result still stands"))


def test_nothing_is_published_while_a_table_is_missing(lake):
    crowd().save(lake.raw("pets"), 'method = "majority"')
    assert materialise(lake, "*worker_quality").success
    assert "Materialise review_queue first" in failure(materialise(lake, "published_labels"))
    assert latest_result(lake, "pets") is None


def test_blank_and_repeated_votes_are_counted_in_the_metadata_and_the_report(lake):
    folder = crowd().save(lake.raw("pets"), 'method = "majority"')
    csv(folder / "annotations-2.csv", "i000,dee,cat", "i000,dee,cat", *(f"i00{n},eve," for n in range(5)))
    assert metadata(materialise(lake), "raw_crowd_labels")["blank_or_repeated"] == 6
    assert "of 187 rows read: 5 blank, 1 repeated" in latest_result(lake, "pets").report.read_text()


def test_a_dropped_file_that_needs_a_reading_option_names_its_entry(lake):
    header = "item,worker,question,label"
    csv(lake.raw("pets") / "annotations.csv", "a,ann,kind,cat", "a,ann,colour,black", header=header)
    (lake.raw("pets") / "classes.json").write_text('["cat", "dog"]')  # A class list is for one question.
    message = failure(materialise(lake))
    assert '[files."annotations.csv"], as in question = ' in message
    assert "--question" not in message
    (lake.raw("pets") / "dataset.toml").write_text('[files."annotations.csv"]\nquestion = "kind"')
    assert materialise(lake).success


@pytest.mark.parametrize(
    ("saved", "given", "cause"),
    [("epocs = 4", {}, "Did you mean epochs"), ("", {"epochs": -1}, "cannot be -1")],
)
def test_each_step_that_starts_gives_the_cause_of_a_wrong_setting(lake, saved, given, cause):
    crowd().save(lake.raw("pets"), saved)
    failures = materialise(lake, **given).get_step_failure_events()
    assert [cause in each.step_failure_data.error.message for each in failures] == [True, True]


def test_the_report_alone_is_written_again(whole):
    lake, _ = whole
    report = latest_result(lake, "pets").report
    report.unlink()
    assert materialise(lake, "quality_report").success
    assert "pets" in report.read_text()


def test_an_asset_whose_parent_is_missing_names_it(lake):
    crowd().save(lake.raw("pets"))
    assert materialise(lake, ["raw_crowd_labels", "gold_labels", "item_features"]).success
    assert "Materialise aggregated_labels first" in failure(materialise(lake, "loss_histories"))


def test_the_launchpad_takes_every_setting_and_other_ones_make_a_trial(lake):
    crowd().save(lake.raw("pets"), "noise_rate = 0.1")
    run = materialise(lake, **Settings(method="dawid-skene").model_dump(mode="json"))
    shown = metadata(run, "corrected_labels")
    assert shown["trial_settings"] == {"method": "dawid-skene", "noise_rate": None}
    assert "--set method=dawid-skene" in shown["not_published"]
    assert (run.success, run.dagster_run.tags["crowd/outcome"]) == (True, "trial")
    assert (latest_result(lake, "pets"), run.asset_materializations_for_node("published_labels")) == (
        None,
        [],
    )
    (report,) = (lake.root / "derived" / "quality_report").rglob("*.html")
    (observed,) = run.asset_observations_for_node("published_labels")
    assert observed.metadata["trial_report"].value.endswith(report.name)


def test_after_a_trial_published_labels_still_shows_the_published_result(lake):
    crowd().save(lake.raw("pets"), 'method = "majority"')
    before = metadata(materialise(lake), "published_labels")
    after = metadata(materialise(lake, method="dawid-skene"), "published_labels")
    assert before.items() < after.items()
    assert after["quality_report"].endswith(latest_result(lake, "pets").report.name)

    command(lake, *shlex.split(after["not_published"].split("`")[1])[1:])
    assert latest_result(lake, "pets").summary["method"] == "dawid-skene"


def test_the_setting_models_reaches_the_votes(lake):
    votes = ("a,gpt,cat,1", "a,gpt,cat,2", "a,gpt,dog,3", "a,ann,cat,4")
    csv(lake.raw("pets") / "annotations.csv", *votes, header="item,worker,label,time")
    run = materialise(lake, "raw_crowd_labels", models=["gpt*"])
    assert sorted(run.output_for_node("raw_crowd_labels").frame()["weight"]) == pytest.approx(
        [1 / 3, 2 / 3, 1]
    )


def test_a_table_that_breaks_an_invariant_fails_its_check_and_is_not_stored(lake, monkeypatch):
    crowd().save(lake.raw("pets"))
    broken = replace(
        STAGES["aggregated_labels"], checks={"is_fine": lambda table, parents: "An item is lost."}
    )
    monkeypatch.setitem(STAGES, "aggregated_labels", broken)
    run = materialise(lake)
    assert (run.success, failed_checks(run)) == (False, ["is_fine"])
    assert not (lake.root / "derived" / "aggregated_labels").exists()


def test_a_gate_is_a_blocking_check(lake):
    folder = crowd().save(lake.raw("pets"), 'method = "majority"\nmax_changed_share = 0')
    first = refresh(lake, "pets")
    csv(folder / "gold.csv", "i000,cat", header="item,label")
    run = materialise(lake, instance=(instance := dg.DagsterInstance.ephemeral()))
    assert (run.success, failed_checks(run)) == (False, ["max_changed_share"])
    assert run.dagster_run.tags["crowd/outcome"] == "held"
    assert run.asset_materializations_for_node("published_labels") == []
    assert "run pets --accept" in metadata(run, "corrected_labels")["not_published"]

    crowd().save(lake.raw("birds"), 'method = "majority"')
    assert materialise(lake, instance=instance, key="birds__observed").success
    gate = dg.AssetCheckKey(dg.AssetKey("corrected_labels"), "max_changed_share")
    states = instance.event_log_storage.get_asset_check_partition_info([gate])
    assert {state.partition_key: state.latest_execution_status.value for state in states} == {
        KEY: "FAILED",
        "birds__observed": "SUCCEEDED",
    }
    (check,) = (each for each in run.get_asset_check_evaluations() if not each.passed)
    assert all(words in check.description for words in (KEY, "The last result still stands"))
    assert latest_result(lake, "pets").id == first.id
    assert materialise(lake, accept=True).success
    assert latest_result(lake, "pets").id != first.id


def test_a_re_execution_that_publishes_nothing_loses_its_parents_outcome(lake):
    crowd().save(lake.raw("pets"), 'method = "majority"')
    defs = dg.Definitions.merge(build_definitions(lake), dg.Definitions(executor=dg.in_process_executor))
    selection, instance = {dg.AssetKey("gold_labels")}, dg.DagsterInstance.ephemeral()
    job = defs.resolve_implicit_global_asset_job_def().get_subset(asset_selection=selection)
    instance.add_dynamic_partitions("crowd_datasets", [KEY])
    parent = instance.create_run_for_job(job).run_id
    tags = {"dagster/partition": KEY, "crowd/outcome": "published"}
    run = instance.create_run_for_job(
        job, tags=tags, parent_run_id=parent, root_run_id=parent, asset_selection=selection
    )
    assert execute_run(InMemoryJob(job), run, instance).success
    assert instance.get_run_by_id(run.run_id).tags["crowd/outcome"] == "none"
