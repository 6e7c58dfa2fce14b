import re
import subprocess
import sys
from datetime import UTC, datetime
from html import unescape

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from crowd_pipeline.pipeline import Table, gold_labels, item_features, raw_crowd_labels, run_chain
from crowd_pipeline.reports.quality import PARENTS, render_quality_report
from crowd_pipeline.settings import Settings
from crowd_pipeline_tests.programs import require

MARKUP = '"></title><script>alert(1)</script><img src=x> & {{ 7 * 7 }} '


def crowd(items=150, classes=3, workers=5, prefix=""):
    """Workers who are right four times in five, and the first of whom guesses."""
    rng = np.random.default_rng(0)
    truth = np.arange(items) % classes
    item, worker = np.divmod(np.arange(items * workers), workers)
    careless = (rng.random(len(item)) < 0.3) | (worker == 0)
    label = np.where(careless, rng.integers(classes, size=len(item)), truth[item])

    def named(letter, codes):
        return [f"{prefix}{letter}{code}" for code in codes]

    votes = pd.DataFrame({"item": named("i", item), "worker": named("w", worker), "label": named("c", label)})
    return votes, pd.DataFrame({"item": named("i", range(items)), "label": named("c", truth)})


def chain(votes, features=None, gold=None, **settings):
    settings = Settings(**settings)
    roots = {
        "raw_crowd_labels": raw_crowd_labels(votes),
        "gold_labels": gold_labels(gold),
        "item_features": item_features(features, settings),
    }
    tables = run_chain(roots, settings)
    return {name: tables[name] for name in PARENTS}


def section(page, name):
    """A section's text, or None if the page has none."""
    found = re.search(rf'<section[^>]* id="{name}">(.*?)</section>', page, re.DOTALL)
    return found and " ".join(unescape(re.sub(r"<[^>]+>", " ", found[1])).split())


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A full report in which every name and text is markup, or long, and its tables."""
    votes, truth = crowd(prefix=MARKUP)
    folder = tmp_path_factory.mktemp("pictures")
    Image.new("RGB", (900, 600), "teal").save(folder / "a.png")
    texts = [f"{label} a text about {'x' * 300} {n}" for n, label in enumerate(truth["label"])]
    tables = chain(votes, truth[["item"]].assign(**{MARKUP: texts}))
    features = tables["item_features"]
    paths = [str(folder / ("a.png" if n % 4 else "gone.png")) for n in range(len(truth))]
    tables["item_features"] = Table(features.rows.set_column(3, "image", [paths]), features.facts)
    since = {
        "previous_time": "2026-11-30T04:00:00+01:00",
        "labels_differ": 1,
        "share": 0.01,
        "causes": [MARKUP],
    }
    changes = pd.DataFrame({"item": truth["item"][:1], "before": MARKUP, "after": MARKUP})
    summary = {"changes": since, "trial": True, "warnings": [MARKUP]}
    return render_quality_report(MARKUP, tables, summary=summary, changes=changes), tables


def test_the_report_opens_with_the_answer(awkward):
    page, tables = awkward
    queue = tables["review_queue"].frame()
    assert re.findall(r'<section[^>]* id="(\w+)"', page)[:4] == ["accuracy", "changed", "flagged", "next"]
    assert "Not measured" in section(page, "accuracy")
    assert " of 150" in section(page, "changed")
    assert "1 of 5" in section(page, "flagged")
    assert f"{round(queue['expected_fix'][:100].sum())} of the next 100" in section(page, "next")
    assert "1 label (1.0%) differs from the result of 2026-11-30 03:00 UTC" in section(page, "since")
    assert "Epoch" in section(page, "loss")
    assert "a text about" in section(page, "corrected")


@pytest.mark.parametrize("width", [340, 800, 1280])
def test_in_a_browser_text_stays_text_and_nothing_is_fetched_or_overflows(awkward, width, tmp_path):
    program = require("chromium")
    from playwright.sync_api import sync_playwright

    (tmp_path / "report.html").write_text(awkward[0], encoding="utf-8")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(
            viewport={"width": width, "height": 800}
        )
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.inner_text("h1") == MARKUP.strip()
        assert page.locator("script, img:not([src^='data:'])").count() == 0
        assert set(page.evaluate("[...document.images].map(image => image.naturalWidth)")) == {224}
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
    assert requests == [(tmp_path / "report.html").as_uri()]


def test_the_figures_are_those_of_the_votes():
    rows = ["aab", "aab", "bbb", "bba", "aaa"]
    votes = pd.DataFrame(
        [(item, worker, label, "pick") for item, row in enumerate(rows) for worker, label in enumerate(row)],
        columns=["item", "worker", "label", "answer"],
    )
    votes.loc[len(votes)] = (2, 9, "a", "no")
    gold = pd.DataFrame({"item": [3], "label": ["a"]})
    page = render_quality_report("five", chain(votes, gold=gold, method="majority"))
    assert section(page, "balance").endswith("a 3 4 b 2 1")
    assert section(page, "confused").endswith("a b 4 33%")
    assert "= 0.25" in section(page, "agreement")
    assert section(page, "corrected").endswith("b → a 3 gold")


def test_random_gold_makes_the_accuracy_a_measurement():
    votes, truth = crowd()
    tables = chain(votes, gold=truth.sample(60, random_state=0).assign(sample="random"))
    page = render_quality_report("x", tables, summary={"accuracy": 0.5, "scored_items": 10})
    assert "60 random gold" in section(page, "accuracy")
    assert "Not measured" not in section(page, "accuracy")
    assert " to " in section(page, "shares")
    assert "50.0%" in section(page, "truth")


@pytest.mark.parametrize(
    ("votes", "gold"),
    [
        (crowd(classes=1)[0], None),
        (crowd(items=1, workers=1)[0], None),
        (crowd(workers=1)[0], None),
        (crowd()[0].assign(answer="no"), None),
        crowd(items=20),
    ],
    ids=["one class", "one vote", "one worker", "no picks", "all gold"],
)
def test_odd_datasets_get_a_report_without_gaps(votes, gold):
    page = render_quality_report("odd", chain(votes, gold=gold))
    assert "no features" in section(page, "inputs")
    assert section(page, "loss") is None
    assert not re.search(r"\b(nan|None|inf)\b", page.partition("<body>")[2])


def test_the_size_is_bounded_by_what_a_person_reads():
    votes, _ = crowd(items=3000, classes=300, workers=3)
    page = render_quality_report("big", chain(votes.assign(worker=np.arange(len(votes)) % 900)))
    assert "290 more" in section(page, "balance")
    assert "of 900 workers in all" in section(page, "workers")
    assert len(page) < 500_000


def test_a_report_loads_no_heavy_library():
    code = "import sys, crowd_pipeline.reports.quality; print({'matplotlib', 'torch'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_unsolvable_items_are_listed():
    tables = chain(crowd()[0], method="majority")
    assert section(render_quality_report("pets", tables), "unsolvable") is None

    rows, facts = tables["corrected_labels"].rows, tables["corrected_labels"].facts
    source = np.where(rows["item"].to_numpy() == "i7", "unsolvable", "crowd")
    rows = rows.set_column(rows.column_names.index("source"), "source", [source])
    tables["corrected_labels"] = Table(rows, facts | {"sources": {"unsolvable": 1, "crowd": 149}})
    page = render_quality_report("pets", tables)
    assert "no right class for 1 item." in section(page, "unsolvable")
    assert "i7" in section(page, "unsolvable")
    assert "1 unsolvable" in section(page, "inputs")


def test_label_errors_and_language_models_have_their_sections():
    votes, _ = crowd()
    model = votes.drop_duplicates("item").assign(worker="model:<b>")
    page = render_quality_report("x", chain(pd.concat([votes, model])))
    assert "likely to be wrong" in section(page, "issues")
    assert "model:<b>" in section(page, "models")
    assert "people" in section(page, "models")


def test_the_report_names_its_result_and_shows_long_ids_whole():
    votes, _ = crowd(prefix="https://example.org/" + "a" * 150)
    when = datetime(2026, 11, 30, 4, 5, tzinfo=UTC)
    page = render_quality_report("x", chain(votes), time=when, result_id="20261130T040500.000000Z")
    assert "2026-11-30 04:05 UTC, result <code>20261130T040500.000000Z" in page
    assert votes["worker"][0] in section(page, "flagged")
    assert any(item in section(page, "review") for item in votes["item"].unique())


def test_ties_are_counted_apart_from_overruled_majorities():
    rows = ["ab", "ab", "ab", "aab", "bbb"]
    votes = pd.DataFrame(
        [(item, worker, label) for item, row in enumerate(rows) for worker, label in enumerate(row)],
        columns=["item", "worker", "label"],
    )
    gold = pd.DataFrame({"item": [0, 1, 3], "label": "b"})
    page = render_quality_report("ties", chain(votes, gold=gold, method="majority"))
    assert "overruled 1 of 5" in section(page, "changed")
    assert "3 items had tied votes; 2 of those" in section(page, "changed")
    assert section(page, "corrected").count("→") == 1


@pytest.mark.parametrize("votes", [crowd(items=10)[0], crowd(workers=1)[0]], ids=["few votes", "no overlap"])
def test_workers_who_cannot_be_judged_are_not_called_fine(votes):
    flagged = section(render_quality_report("x", chain(votes)), "flagged")
    assert "Not judged" in flagged
    assert "flagged" not in flagged


def test_a_chart_with_nothing_to_show_is_not_drawn():
    votes, truth = crowd(items=20)
    page = render_quality_report("x", chain(votes.assign(answer="no"), gold=truth))
    assert "<svg" not in page
    assert section(page, "balance") is None
