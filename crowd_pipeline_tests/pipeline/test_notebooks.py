"""A result in a notebook: its report, its pickle, and what it says about the workers."""

import pickle
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from crowd_pipeline import InputError, correct_labels
from crowd_pipeline.lake import import_frames, refresh
from crowd_pipeline_tests import lakes
from crowd_pipeline_tests.pipeline.test_kinds import KINDS, crowd, settings, several
from crowd_pipeline_tests.programs import require

CROWD = lakes.crowd()
VOTES = CROWD.votes.assign(worker=np.repeat([7, 8, 10], 60)).sample(frac=0.8, random_state=0)


def result_of(kind):
    if kind in KINDS:
        return correct_labels(crowd(kind)[0], settings=settings(kind))
    if kind == "prediction":
        return correct_labels(VOTES).model.predict(VOTES)
    return correct_labels(next(several()) if kind == "several" else VOTES)


def text_of(result):
    page = unescape(re.search(r'srcdoc="([^"]*)"', result._repr_html_())[1]).partition("<body>")[2]
    return " ".join(re.sub(r"<[^>]+>", " ", page).split())


@pytest.mark.parametrize("kind", ["class", *KINDS, "several", "prediction"])
def test_a_result_shows_its_report_and_so_does_its_pickle(kind):
    result = result_of(kind)
    copy = pickle.loads(pickle.dumps(result))
    for table in ("labels", "workers", "review"):
        pd.testing.assert_frame_equal(getattr(copy, table), getattr(result, table))
    assert text_of(copy) == text_of(result)
    assert "Review these first" in text_of(result)
    assert not re.search(r"\b(nan|None|inf)\b(?! differs)", text_of(result))
    if kind == "class":
        pd.testing.assert_frame_equal(copy.model.predict(VOTES).labels, result.model.predict(VOTES).labels)


def test_an_earlier_result_has_a_report_and_a_pickle_without_its_votes(lake):
    results = []
    for votes in (VOTES[:100], VOTES):
        import_frames(lake, "pets", source="me", votes=votes)
        results.append(refresh(lake, "pets"))
    earlier, latest = (pickle.loads(pickle.dumps(published.result())) for published in results)
    assert "Krippendorff" in text_of(latest)
    assert latest.worker_agreement["worker_a"].isin([7, 8, 10]).all()
    assert "Review these first" in text_of(earlier)
    with pytest.raises(InputError, match="latest run"):
        earlier.confusion_matrix()


def test_in_a_browser_the_report_keeps_to_its_frame(tmp_path):
    program = require("chromium")
    from playwright.sync_api import sync_playwright

    result = correct_labels(VOTES.assign(label='"><script>' + VOTES["label"]))
    (tmp_path / "notebook.html").write_text(
        f"<meta charset=utf-8><h1>Mine</h1>{result._repr_html_()}", "utf-8"
    )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.goto((tmp_path / "notebook.html").as_uri())
        frame = page.frame_locator("iframe")
        frame.get_by_role("link", name="Workers").click()
        assert frame.locator("#workers").bounding_box()["y"] < 300
        assert '"><script>cat' in frame.locator("#balance").inner_text()
        assert page.locator("h1").all_inner_texts() == ["Mine"]


@pytest.mark.parametrize(("kind", "weights"), [("class", None), ("rating", "quadratic")])
def test_agreement_is_cohens_kappa_on_the_items_that_two_workers_share(kind, weights):
    votes = VOTES.assign(label=VOTES["label"].map({"bird": 1, "cat": 2, "dog": 3}))
    pairs = correct_labels(votes, settings={"kind": kind}).worker_agreement
    wide = votes.pivot(index="item", columns="worker", values="label")
    assert len(pairs) == 3
    for a, b, items, agreement, kappa in pairs.itertuples(index=False):
        both = wide[[a, b]].dropna()
        expected = (
            len(both),
            (both[a] == both[b]).mean(),
            cohen_kappa_score(both[a], both[b], weights=weights),
        )
        assert (items, agreement, kappa) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("kind", [*KINDS, "several"])
def test_a_worker_and_their_copy_agree_wholly(kind):
    votes = next(several()) if kind == "several" else crowd(kind)[0]
    twin = votes[votes["worker"] == "w0"].assign(worker="twin")
    if kind == "pair":
        twin = twin.rename(columns={"left": "right", "right": "left"})
    pairs = correct_labels(pd.concat([votes, twin]), settings=settings(kind)).worker_agreement
    twins = (pairs["worker_a"] == "twin") & (pairs["worker_b"] == "w0")
    assert pairs.loc[twins, ["items", "agreement", "kappa"]].drop_duplicates().to_numpy().tolist() == [
        [60, 1, 1]
    ]
    assert pairs.loc[~twins, "kappa"].between(0, 0.9999).all()


def test_workers_who_share_no_item_have_no_agreement():
    assert correct_labels(VOTES.drop_duplicates("item")).worker_agreement.empty


def test_a_confusion_matrix_counts_votes_against_the_final_labels():
    result = correct_labels(VOTES, gold=CROWD.truth)
    both = VOTES.merge(CROWD.truth, on="item", suffixes=("", "_true"))
    own = both[both["worker"] == 10]
    assert (result.confusion_matrix() == confusion_matrix(both["label_true"], both["label"])).all(axis=None)
    shares = confusion_matrix(own["label_true"], own["label"], normalize="true")
    assert result.confusion_matrix(10, normalize=True).to_numpy() == pytest.approx(shares)
    cell = result.confusions.set_index(["worker", "label", "voted"]).loc[10, "cat", "cat"]
    assert cell["share"] == pytest.approx(shares[1, 1], abs=1e-4)
    assert result_of("rating").confusion_matrix().columns.tolist() == [1, 2, 3, 4, 5]
    with pytest.raises(InputError, match="no worker"):
        result.confusion_matrix(9)
    with pytest.raises(InputError, match="classes or ratings"):
        result_of("number").confusion_matrix()


def test_several_questions_write_no_tags_as_an_empty_list_and_rank_their_classes_errors():
    result = result_of("several")
    tags = result.labels.loc[result.labels["question"] == "topics", "label"]
    assert (tags == "[]").tolist() == [not label for label in crowd("tags")[1]["label"]]
    assert result.issues["question"].unique().tolist() == ["stars"]
    with pytest.raises(InputError, match="kind pair"):
        _ = result.scores
