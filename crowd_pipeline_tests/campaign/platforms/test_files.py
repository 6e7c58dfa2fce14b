import re
from collections import Counter
from decimal import Decimal

import pandas as pd
import pytest
from PIL import Image

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest import Reading
from crowd_pipeline_tests.campaign.platforms.contract import ITEMS, Crowd, PlatformContract
from crowd_pipeline_tests.campaign.shop import check_books, item_of, make_gallery, spec


def questions(campaign, job):
    files = sorted((campaign.lake.root / "jobs" / job).glob("questions-*.csv"))
    return pd.concat([pd.read_csv(file, keep_default_na=False) for file in files])


class Vendor(Crowd):
    platform = "files"

    def __init__(self, campaign, folder):
        super().__init__(campaign)
        self.file, self.rows = folder / "delivery.csv", []

    def work(self, job, worker, decide):
        delivered = Counter(task for task, _, _ in self.rows)
        done = {task for task, who, _ in self.rows if who == worker}
        before = len(self.rows)
        for row in questions(self.campaign, job).itertuples():
            if (
                delivered[row.task] < row.answers_wanted
                and row.task not in done
                and worker not in row.not_for.split()
            ):
                proposed = re.search("“(.*)”", row.prompt)
                self.rows.append((row.task, worker, decide(item_of(row.text), proposed and proposed[1])))
        # As vendors do, each delivery holds everything so far.
        pd.DataFrame(self.rows, columns=["task", "worker", "answer"]).to_csv(self.file, index=False)
        self.campaign.collect(job, self.file)
        return len(self.rows) - before


class TestFiles(PlatformContract):
    @pytest.fixture
    def crowd(self, campaign, tmp_path):
        return Vendor(campaign, tmp_path)


@pytest.fixture
def deliver(campaign, tmp_path):
    """Launches a job of one answer an item, and gives it files in which {0} to {3} stand for its tasks."""
    job = campaign.launch(campaign.plan(spec(platform="files", name="job", answers=1, budget=1), ITEMS)).name

    def collect(text, reading=None):
        (tmp_path / "answers.csv").write_text(text.format(*questions(campaign, job)["task"]))
        return campaign.collect(job, tmp_path / "answers.csv", reading)

    return collect


def test_answers_are_read_as_people_type_them(deliver):
    collected = deliver("Batch 7\n\nTask;Worker ID;Answer\n{0};a;YES\n{1};a; No \n{2};a;\n")
    assert collected.answers == {"answered": 2, "blank": 1}


def test_a_platforms_export_is_read(deliver):
    header = "HITId,AssignmentId,WorkerId,AssignmentStatus,Input.task,Answer.fits.label\n"
    rows = "h1,a1,W1,Approved,{0},yes\nh2,a2,W1,Rejected,{1},no\n"
    assert deliver(header + rows, Reading(item="Input.task")).answers == {"answered": 1, "rejected": 1}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("{1},a,maybe", "'maybe' .first in row 3"),
        ("t00000-1-1,a,no", "no tasks of job"),
        ("{1}9,a,no", "no tasks"),
    ],
)
def test_a_file_with_a_bad_row_is_refused_whole(campaign, deliver, row, message):
    with pytest.raises(InputError, match=message):
        deliver(f"task,worker,label\n{{0}},a,yes\n{row}\n")
    assert campaign.collect("job").status.answers == 0


def test_a_corrected_answer_replaces_the_first_and_is_paid_once(campaign, deliver):
    deliver("task,worker,label\n{0},a,yes\n")
    assert deliver("task,worker,label\n{0},a,no\n").answers == {"revised": 1}
    assert deliver("task,worker,label\n{0},a,yes\n").answers == {}
    assert campaign.statistics("job").answers == {"no": 1}
    assert check_books(campaign, "job").spent == Decimal("0.05")


def test_answers_beyond_the_order_count_but_cost_nothing(campaign, deliver):
    assert deliver("task,worker,label\n{0},a,yes\n{0},b,yes\n").answers == {"answered": 1, "not asked for": 1}
    assert check_books(campaign, "job").spent == Decimal("0.05")


def test_a_late_delivery_is_paid_after_a_stop(campaign, deliver):
    campaign.stop("job")
    assert deliver("task,worker,label\n{0},a,yes\n").status.spent == Decimal("0.05")


def test_a_worker_who_answers_a_question_again_in_a_later_round_counts_once(campaign, tmp_path):
    job = campaign.launch(campaign.plan(spec(platform="files", rules="[2,2],[3,2]", budget=1), ["i21"])).name
    first = questions(campaign, job)["task"].iloc[0]
    (file := tmp_path / "answers.csv").write_text(f"task,worker,label\n{first},a,yes\n{first},b,no\n")
    assert campaign.collect(job, file).asked == 1
    file.write_text(f"task,worker,label\n{questions(campaign, job)['task'].iloc[1]},a,yes\n")
    collected = campaign.collect(job, file)
    assert (collected.answers, collected.asked, collected.status.answers) == ({"repeated": 1}, 1, 2)


@pytest.mark.parametrize("step", [1, 2, 5])
def test_a_delivery_in_bulk_reaches_only_its_own_questions(campaign, tmp_path, monkeypatch, step):
    monkeypatch.setattr("crowd_pipeline.campaign.running.rounds._REPLIES_AT_ONCE", 7)
    monkeypatch.setattr("crowd_pipeline.lake.ledger.statements._CHUNK", 30)
    monkeypatch.setattr("crowd_pipeline.lake.ledger.statements._FEW", 0)
    job = campaign.launch(campaign.plan(spec(platform="files", size=20, rules="[2,2],[3,2]"))).name
    asked = questions(campaign, job)
    tasks, split = asked["task"].tolist(), set(asked["task"][::step])

    def collect(rows):
        pd.DataFrame(rows, columns=["task", "worker", "label"]).to_csv(tmp_path / "answers.csv", index=False)
        return campaign.collect(job, tmp_path / "answers.csv")

    assert collect([(task, "a", "yes") for task in tasks]).answers == {"answered": 20}
    second = collect([(task, "b", "no") for task in split])
    assert (second.answers, second.asked) == ({"answered": len(split)}, len(split))
    third = collect([(task, "b", "yes") for task in tasks])
    assert Counter(third.answers) == Counter(revised=len(split), answered=20 - len(split))
    assert campaign.statistics(job).answers == {"yes": 40}
    assert campaign.workers(job)["answers"].tolist() == [20, 20]
    status = check_books(campaign, job)
    assert (status.spent, status.settled, status.awaited) == (2, 20 - len(split), len(split))


def test_pictures_go_out_small_and_under_neutral_names(campaign):
    make_gallery(campaign.lake)
    job = campaign.launch(campaign.plan(spec(dataset="gallery", platform="files", question="choice"))).name
    rows = questions(campaign, job)
    assert "red" not in rows.to_csv()
    assert [Image.open(campaign.lake.root / "jobs" / job / path).size for path in rows["image"]] == [
        (1024, 512)
    ] * 2
