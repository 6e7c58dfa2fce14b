"""A project's partitioned assets as a dataset's batches."""

import dagster as dg
import pandas as pd
import pytest

from crowd_pipeline import InputError, Result, load_labels
from crowd_pipeline.defs import build_definitions
from crowd_pipeline.lake import latest_result, open_dataset, refresh
from crowd_pipeline_tests.crowds import table
from crowd_pipeline_tests.lakes import command, crowd

WEEKS = FIRST, SECOND, THIRD = "2024-01-07", "2024-01-14", "2024-01-21"


class Project:
    def __init__(self, lake, folder, weeks=3, **more):
        end = ("2024-01-14", "2024-01-21", "2024-01-28")[weeks - 1]

        @dg.asset(partitions_def=dg.WeeklyPartitionsDefinition(start_date=FIRST, end_date=end))
        def votes():
            return self.given

        ours = build_definitions(lake, dataset="pets", votes="votes", automation=False, **more)
        self.lake, self.assets = lake, [votes, *ours.assets]
        self.resources = {**ours.resources, "io_manager": dg.FilesystemIOManager(base_dir=str(folder))}

    def run(self, selection="raw_dataset", **options):
        return dg.materialize(self.assets, selection=selection, resources=self.resources, **options)

    def week(self, key, given, selection=("votes", "raw_dataset")):
        """The labels once this week's votes are in."""
        self.given = table(given) if isinstance(given, str) else given
        self.run(selection and list(selection), partition_key=key)
        return dict(refresh(self.lake, "pets").result().labels[["item", "label"]].to_numpy())

    def batches(self):
        return [file.entry.source.split()[-1] for file in open_dataset(self.lake, "pets").of("annotations")]


@pytest.fixture
def project(lake, tmp_path):
    return Project(lake, tmp_path / "host", settings={"method": "majority"})


def test_each_week_is_a_batch_in_the_order_of_the_weeks(project, tmp_path):
    assert project.week(THIRD, "a w cat; b w dog", selection=None) == {"a": "cat", "b": "dog"}
    assert project.week(FIRST, "a w dog; c w dog") == {"a": "cat", "b": "dog", "c": "dog"}
    assert project.week(FIRST, "a w dog; d w cat") == {"a": "cat", "b": "dog", "d": "cat"}
    assert project.batches() == [FIRST, THIRD]

    (tmp_path / "host" / "votes" / THIRD).unlink()
    before = (project.lake.raw("pets") / "dataset.toml").read_text()
    project.run()
    assert (project.lake.raw("pets") / "dataset.toml").read_text() == before
    assert project.week(FIRST, pd.DataFrame()) == {"a": "cat", "b": "dog"}
    assert project.batches() == [THIRD]


def test_weeks_with_the_same_rows_are_two_batches(project):
    for week, label in zip(WEEKS, ("cat", "dog", "cat"), strict=True):
        labels = project.week(week, f"a w {label}; b w cow")
    assert (labels["a"], project.batches()) == ("cat", list(WEEKS))


def test_the_first_week_alone_is_the_first_batch(lake, tmp_path):
    Project(lake, tmp_path / "host", weeks=1).week(FIRST, "a w cat; b w dog")
    later = Project(lake, tmp_path / "host", weeks=2)
    assert later.week(SECOND, "c w dog") == {"a": "cat", "b": "dog", "c": "dog"}
    assert later.batches() == [FIRST, SECOND]


def test_one_table_of_all_weeks_takes_the_place_of_the_batches(project):
    class Warehouse(dg.IOManager):
        def handle_output(self, context, obj): ...

        def load_input(self, context):
            return table("x w cat; y w dog")

    project.week(FIRST, "a w cat; b w dog")
    project.resources["io_manager"] = Warehouse()
    assert project.week(SECOND, "c w dog") == {"x": "cat", "y": "dog"}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([1], "votes gives a list"),
        (pd.DataFrame({"x": [1]}), f"partition {FIRST}"),
        (pd.DataFrame(), "no votes"),
    ],
)
def test_a_bad_week_is_named_and_nothing_is_stored(project, given, cause):
    with pytest.raises(dg.Failure, match=cause):
        project.week(FIRST, given)
    assert not project.lake.raw("pets").exists()


def test_settings_are_saved_when_they_change_and_do_not_undo_a_later_save(project, lake, tmp_path):
    project.week(FIRST, "a w cat; b w dog")
    assert load_labels("pets", lake=lake).summary["method"] == "majority"
    command(lake, "run", "pets", "--method", "dawid-skene", "--set", "max_changed_share=0.5", "--save")
    project.run()
    assert open_dataset(lake, "pets").settings.method == "dawid-skene"
    Project(lake, tmp_path / "host", settings={"seed": 3, "max_changed_share": None}).run()
    assert open_dataset(lake, "pets").config.settings == {"method": "dawid-skene", "seed": 3}
    with pytest.raises(InputError, match="Did you mean seed"):
        Project(lake, tmp_path, settings={"sead": 3})


def test_a_whole_run_after_a_rollback_hands_on_the_labels_that_stand(project, lake):
    @dg.asset
    def items(corrected_labels: pd.DataFrame, published_labels: Result):
        return [corrected_labels["item"].tolist(), published_labels.labels["item"].tolist()]

    project.week(FIRST, "a w cat; b w dog")
    project.week(SECOND, "c w dog")
    command(lake, "rollback", "pets", 1)
    page = (restored := latest_result(lake, "pets")).report.read_text()
    project.assets.append(items)
    run = project.run("raw_dataset*")
    assert run.output_for_node("items") == [["a", "b"]] * 2
    assert (latest_result(lake, "pets").id, restored.report.read_text()) == (restored.id, page)
    (made,) = run.asset_materializations_for_node("corrected_labels")
    assert "--accept" in made.metadata["not_published"].value
    assert run.dagster_run.tags["crowd/outcome"] == "rolled back"
    assert list(project.week(THIRD, "d w cat")) == ["a", "b", "c", "d"]


def test_an_erased_worker_does_not_come_back_with_the_weeks(project, lake):
    project.week(FIRST, "a w cat; b w dog; c zebedee cat")
    command(lake, "workers", "erase", "pets", "zebedee", "--yes")
    assert list(project.week(SECOND, "d w dog; e zebedee cat")) == ["a", "b", "d"]
    assert project.batches() == [FIRST, SECOND]
    assert not any("zebedee" in pd.read_parquet(file).to_csv() for file in lake.raw("pets").glob("*.parquet"))


def test_an_asset_over_all_datasets_gets_a_dict_even_of_one(lake):
    @dg.asset
    def sizes(published_labels: dict[str, Result]):
        return {key: result.probabilities.shape for key, result in published_labels.items()}

    crowd().save(lake.raw("pets"), 'method = "majority"')
    refresh(lake, "pets")
    defs, instance = build_definitions(lake), dg.DagsterInstance.ephemeral()
    instance.add_dynamic_partitions("crowd_datasets", ["pets__observed"])
    run = dg.materialize(
        [*defs.assets, sizes], selection="sizes", resources=defs.resources, instance=instance
    )
    assert run.output_for_node("sizes") == {"pets__observed": (60, 3)}
