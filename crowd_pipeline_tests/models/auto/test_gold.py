import numpy as np

from crowd_pipeline.features import Features
from crowd_pipeline.models.auto import Teaching, fit_auto
from crowd_pipeline.votes import Votes
from crowd_pipeline_tests.crowds import simulate


def test_only_gold_picked_by_doubt_changes_the_workers_matrices():
    mostly_renamed = np.array([[0.9, 0.05, 0.05], [0.55, 0.4, 0.05], [0.05, 0.05, 0.9]])
    crowd = simulate([mostly_renamed] * 5, items=900)
    votes = Votes.from_frame(crowd.votes)
    split, nobody = votes.counts.max(axis=1) < 4, np.zeros(900, dtype=bool)
    gold = np.where(split, crowd.truth[votes.items.astype(int)], -1)

    def renaming(teaching):
        fit = fit_auto(votes, Features(votes.items, ()), teaching, nobody[:5], np.random.default_rng(0))
        return np.exp(fit.model.main.workers.log_overall[:5, 0, 1]).mean()

    without = renaming(Teaching.none(900))
    assert renaming(Teaching(gold, nobody, split)) > without + 0.03
    assert renaming(Teaching(gold, split, nobody)) == renaming(Teaching(gold, nobody, nobody)) == without
