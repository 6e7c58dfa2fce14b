"""`kill -9` at each step of a launch and a collection. The next try must end as if nothing had happened."""

from decimal import Decimal

import pandas as pd
import pytest

from crowd_pipeline.cli import main
from crowd_pipeline_tests.campaign.kills import killed_at
from crowd_pipeline_tests.campaign.platforms.test_files import questions
from crowd_pipeline_tests.campaign.shop import check_books

LAUNCH = [
    "job",
    "launch",
    "filter",
    "shop",
    "--platform",
    "files",
    "--size",
    "5",
    "--rules",
    "[2,2],[3,2]",
    "--reward",
    "0.1",
    "--yes",
]
JOB = "shop-filter-1"


def run(lake, arguments):
    with pytest.raises(SystemExit, match="0"):
        main([*map(str, arguments), "--lake", lake.url])


@pytest.mark.parametrize(
    "moment", ["before commit 1", "after commit 1", "after commit 2", "renamed questions", "after commit 3"]
)
def test_a_killed_launch(campaign, lake, moment):
    assert killed_at(moment, lake, LAUNCH)
    run(lake, LAUNCH)
    (status,) = campaign.jobs()
    assert (status.name, status.state, status.awaited, status.reserved) == (JOB, "running", 10, 1)
    assert questions(campaign, JOB)["answers_wanted"].tolist() == [2] * 5


@pytest.mark.parametrize(
    "moment", ["renamed answers", "before commit 1", "after commit 1", "after commit 2", "renamed questions"]
)
def test_a_killed_collection(campaign, lake, tmp_path, moment):
    run(lake, LAUNCH)
    tasks = questions(campaign, JOB)["task"].tolist()
    labels = ["yes"] * 8 + ["no"] * 2
    pd.DataFrame({"task": tasks * 2, "worker": [*"aaaaabbbbb"], "label": labels}).to_csv(
        tmp_path / "in.csv", index=False
    )
    collect = ["job", "collect", JOB, "--answers", tmp_path / "in.csv"]
    assert killed_at(moment, lake, collect)
    run(lake, collect)
    status = check_books(campaign, JOB)
    assert (status.answers, status.settled, status.spent, status.reserved) == (10, 3, 1, Decimal("0.2"))
    assert questions(campaign, JOB)["answers_wanted"].tolist() == [2] * 5 + [1] * 2
