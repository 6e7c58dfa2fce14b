"""Dagster's real UI, in Chromium."""

import socket
import sys

import pandas as pd
from playwright.sync_api import sync_playwright
from starlette.applications import Starlette
from starlette.testclient import TestClient

from crowd_pipeline import correct_labels, load_labels
from crowd_pipeline.defs.own_instance.instance import open_instance
from crowd_pipeline.defs.own_instance.webserver import reports_route
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.lake import refresh
from crowd_pipeline_tests import programs
from crowd_pipeline_tests.defs.test_cluster import graphql
from crowd_pipeline_tests.lakes import QUICK, command, crowd

REEXECUTE = """mutation ($run: String!) {
  launchRunReexecution(reexecutionParams: {parentRunId: $run, strategy: ALL_STEPS}) { __typename }
}"""


def test_a_partition_is_materialised_in_the_ui_and_its_report_opens(lake, tmp_path):
    chromium, data, port = programs.require("chromium"), crowd(), programs.free_port()
    folder, site = data.save(lake.raw("pets")), f"http://127.0.0.1:{port}"
    (copy := folder / "gold.csv.part").touch()  # Keeps the sensor from starting the run first.
    ui = [sys.executable, "-m", "crowd_pipeline", "ui", "--port", port, "--lake", lake.url]
    with programs.serve(ui, f"{site}/server_info", cwd=tmp_path), sync_playwright() as playwright:
        with open_instance(lake) as instance:
            programs.wait_for(lambda: instance.get_dynamic_partitions("crowd_datasets"), what="the sensor")
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page = browser.new_page(base_url=site)
        page.route(lambda url: not url.startswith("http://127.0.0.1"), lambda route: route.abort())
        page.set_default_timeout(120_000)
        page.goto("/locations/crowd_pipeline.definitions/asset-groups/crowd_pipeline")
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
        copy.unlink()
        page.get_by_role("dialog").get_by_role("button", name="Launch 1 run").click()
        page.get_by_text("Launched run").wait_for()
        with open_instance(lake) as instance:
            (run,) = programs.wait_for(
                lambda: [run for run in instance.get_runs() if run.is_finished], 300, "the run"
            )
        assert run.is_success

        page.goto("/assets/published_labels?view=partitions&partition=pets__observed")
        with page.expect_popup() as report:
            page.get_by_role("link", name="/pets/observed/").first.click()
        assert report.value.inner_text("h1") == "pets"
        assert report.value.url.startswith(f"{site}/reports/")

        command(lake, "run", "pets", "--method", "majority")
        with open_instance(lake) as instance:
            typed = instance.get_runs(limit=1)[0].run_id
            answer = graphql(site, REEXECUTE, run=typed)
            assert answer["launchRunReexecution"] == {"__typename": "LaunchRunSuccess"}
            (again,) = programs.wait_for(
                lambda: [run for run in instance.get_runs() if run.parent_run_id and run.is_finished], 300
            )
        assert (again.is_success, again.parent_run_id, again.tags["crowd/outcome"]) == (True, typed, "trial")
    expected = correct_labels(data.votes, data.features, settings=QUICK)
    # pandas 2 gives Python objects back for Python objects, where the lake gives its one type of text.
    as_text = expected.labels.astype(dict.fromkeys(["item", "label", "majority_label"], STRING))
    pd.testing.assert_frame_equal(load_labels("pets", lake=lake).labels, as_text)


def test_the_server_of_reports_gives_nothing_else(lake):
    crowd().save(lake.raw("pets"), 'method = "majority"')
    report = refresh(lake, "pets").report
    report.parent.mkdir(parents=True)
    report.write_text("fine")
    client = TestClient(Starlette(routes=[reports_route(lake)]), "http://127.0.0.1/reports")
    page = client.get(f"/pets/observed/{report.name}")
    assert (page.text, page.headers["Content-Security-Policy"]) == ("fine", "sandbox")
    assert client.get(f"/pets/observed/{report.name}", headers={"Host": "example.org"}).status_code == 400
    for path in ("/", "/pets/observed/00.html", "/%2e%2e/observed/00.html", "/%2e%2e/%2e%2e/lake.json"):
        assert client.get(path).status_code == 404


def test_a_port_that_is_taken_is_named(lake):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in command(lake, "ui", "--port", taken.getsockname()[1], status=1)
