"""A kind is one module: nothing else has to know of it."""

import ast
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crowd_pipeline
from crowd_pipeline import correct_labels, load_labels
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.kinds import KINDS, OneStepKind
from crowd_pipeline.kinds.one_step import Estimate
from crowd_pipeline_tests.lakes import command, csv


class Day(OneStepKind):
    name, description, plain_rule, agreement_statistic = "day", "dates", "median", "none"
    worker_columns = ()

    @classmethod
    def recognises(cls, votes):
        return "no"

    def parse(self, table, what):
        return pd.to_datetime(table["label"], format="mixed").dt.strftime("%Y-%m-%d").astype(STRING)

    def score(self, labels, truth, **tables):
        both = self._beside_truth(labels, truth)
        return {"accuracy": float((both["label"] == both["truth"]).mean()), "scored_items": len(both)}

    def _estimate(self, votes, gold, features, rng):
        median = pd.Series(votes.label).groupby(votes.item).quantile(interpolation="lower").to_numpy()
        label = votes.classes[median].to_series(index=range(votes.n_items))
        label[gold.index] = gold["label"]
        match = (votes.label == median[votes.item]).astype(float)
        confidence = np.bincount(votes.item, match) / votes.per_item
        return Estimate("median", pd.Index(label), votes.classes[median], confidence, None, match, 0.0, {})


@pytest.fixture
def days(monkeypatch, tmp_path):
    monkeypatch.setitem(KINDS, "day", Day)
    monkeypatch.setattr("crowd_pipeline.settings.kind.KIND_NAMES", ("auto", *KINDS))
    rows = ("a,ann,9 March 2024", "a,bo,2024-03-01", "a,cy,2024-03-04", "b,ann,1 May 2020", "b,bo,2020-05-01")
    return csv(tmp_path / "days.csv", *rows)


def test_a_new_kind_runs_in_python(days):
    result = correct_labels(pd.read_csv(days), settings={"kind": "day"})
    assert result.labels["label"].tolist() == ["2024-03-04", "2020-05-01"]
    assert result.review.set_index("item")["votes"]["b"] == "2020-05-01 (2)"
    assert "2024-03-04" in result.report_html()


def test_a_new_kind_is_published_compared_scored_and_exported(days, lake, tmp_path):
    known = tmp_path / "known.csv"
    known.write_text("item,label\na,9 March 2024\n")
    assert "accuracy 0.000" in command(lake, "run", days, "--kind", "day", "--truth", known)
    gold = tmp_path / "gold.csv"
    gold.write_text("item,label\na,March 9 2024\n")
    assert "1 label differs" in command(lake, "run", "days", "--gold", gold)
    command(lake, "export", "days", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["label"].tolist() == ["2024-03-09", "2020-05-01"]
    assert load_labels("days", lake=lake).summary["kind"] == "day"


def test_no_code_compares_a_kind_with_a_name():
    package, found = Path(crowd_pipeline.__file__).parent, []
    for path in package.rglob("*.py"):
        if path.parent.name == "features":  # Its columns have kinds of their own.
            continue
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Compare) and "kind" in ast.unparse(node):
                sides = [part for side in node.comparators for part in getattr(side, "elts", [side])]
                if any(isinstance(side, ast.Constant) and side.value in KINDS for side in sides):
                    found.append(f"{path.relative_to(package)}:{node.lineno}")
    assert found == []
