"""`auto` from end to end. Fitting and predicting take an item through the same steps.

People's votes and the features give a first opinion. Language models' votes join it through a head that
learnt from the people, and a second head then applies what gold has taught.
"""

from dataclasses import dataclass, replace

import numpy as np

from crowd_pipeline.arrays import Floats, Ints, Mask
from crowd_pipeline.features import Features
from crowd_pipeline.models import constants
from crowd_pipeline.models.aggregators.voting import vote_log_odds
from crowd_pipeline.models.auto.crowd import Crowd, choose_candidates
from crowd_pipeline.models.auto.crowd_model import CrowdModel, Opinion
from crowd_pipeline.models.auto.em import Em, first_guess
from crowd_pipeline.models.auto.head import Head, fit_head
from crowd_pipeline.models.auto.voters import Voters
from crowd_pipeline.models.candidates import Candidates, Probabilities
from crowd_pipeline.models.copies import find_copies
from crowd_pipeline.models.feature_models.pool import Learners, scorers_of
from crowd_pipeline.models.posterior import shares, softmax
from crowd_pipeline.progress import Progress, silent
from crowd_pipeline.votes import Votes


@dataclass(frozen=True)
class Teaching:
    """Gold, by how it was picked. Every array has an entry for each item."""

    gold: Ints
    """A class, or -1."""
    random: Mask
    uncertain: Mask
    """Picked by the model's doubt, and answered whatever the answer."""

    @classmethod
    def none(cls, n_items: int) -> "Teaching":
        return cls(np.full(n_items, -1), np.zeros(n_items, dtype=bool), np.zeros(n_items, dtype=bool))

    @property
    def not_random(self) -> Ints:
        """All but the random gold, which can measure EM's labels only if EM has not seen it."""
        return np.where(self.random, -1, self.gold)


@dataclass(frozen=True)
class AutoModel:
    main: CrowdModel
    """Of the people, or of the language models if there are no people."""
    programs: CrowdModel | None = None
    """Of the language models, where there are people too."""
    programs_head: Head | None = None
    gold_head: Head | None = None
    voters: Voters | None = None
    """All workers, as the gold head knows them."""

    @property
    def reads_features(self) -> bool:
        heads = (self.programs_head, self.gold_head)
        return bool(self.main.feature_models) or any(head.columns for head in heads if head)

    def predict(self, votes: Votes, features: Features, is_program: Mask) -> Opinion:
        """The probabilities of new items. `is_program` has an entry for each of their workers."""
        scorers = scorers_of(self.main.feature_models, features)
        candidates = choose_candidates(votes, self.main.sizes, scorers)
        scores = np.stack([scorer.at(candidates) for scorer in scorers]) if scorers else None
        evidence = self.main.feature_evidence(scores, features.present)
        crowd = _crowd(
            self.main.voters, votes.of_workers(~is_program) if self.programs else votes, candidates
        )
        opinion = self.main.doubting_lone_votes(self.main.opinion(crowd, evidence), crowd, scores)
        if self.programs:
            others = _crowd(self.programs.voters, votes.of_workers(is_program), candidates)
            theirs = self.programs.opinion(others, 0.0)
            if self.programs_head:
                theirs = self.programs_head.apply(theirs, others, features)
            opinion = _joined(self.main, crowd, evidence, theirs, others)
        if self.gold_head and self.voters:
            opinion = self.gold_head.apply(opinion, _crowd(self.voters, votes, candidates), features)
        return opinion


@dataclass(frozen=True)
class Fit:
    model: AutoModel
    opinion: Opinion
    """Of the items that it was fitted on. Gold is not filled in, and no row has seen its own random gold."""
    by_people: Probabilities | None
    """The probabilities without the language models' votes, where there are both."""
    copy_of: Ints
    """The worker whose copy each worker is, or -1."""


def fit_auto(
    votes: Votes,
    features: Features,
    teaching: Teaching,
    is_program: Mask,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> Fit:
    """Fit `auto`. `features` may have no blocks. `is_program` marks the language models."""
    mixed = bool(is_program.any() and not is_program.all())
    main_votes, gold = votes.of_workers(~is_program) if mixed else votes, teaching.not_random
    learners = Learners(features, (main_votes.per_item > 0) | (gold >= 0), rng) or None
    candidates = _candidates(votes, gold, learners)

    def prepared(own: Votes) -> tuple[Crowd, Voters, Ints]:
        copy_of = find_copies(replace(own, confidence=None))
        voters = Voters.of(own, copy_of)
        return _crowd(voters, own, candidates), voters, copy_of

    crowd, voters, copy_of = prepared(main_votes)
    em = Em(crowd, voters, gold, learners, teaching.uncertain)
    model = AutoModel(main := em.fit(progress))
    evidence = main.feature_evidence(em.scores, features.present)
    opinion, by_people = main.doubting_lone_votes(main.opinion(crowd, evidence), crowd, em.scores), None

    if mixed:
        others, voters, _ = prepared(votes.of_workers(is_program))
        programs, by_people = (
            Em(others, voters, np.full(votes.n_items, -1), None).fit(progress),
            opinion.decided,
        )
        theirs, both = programs.opinion(others, 0.0), (crowd.votes.per_item > 0) & (others.votes.per_item > 0)
        sample = _how_people_picked(theirs.decided, by_people, both, others.votes.per_item > 0)
        head, theirs = fit_head(
            theirs, others, features, Probabilities(first_guess(crowd), candidates), *sample
        )
        model = replace(model, programs=programs, programs_head=head)
        opinion = _joined(main, crowd, evidence, theirs, others)

    if (teaching.random | teaching.uncertain).any():
        voters, known = Voters.of(votes, copy_of), opinion.decided.with_gold(teaching.gold)
        everyone = _crowd(voters, votes, candidates)
        head, opinion = fit_head(opinion, everyone, features, known, teaching.random, teaching.uncertain)
        model = replace(model, gold_head=head, voters=voters)
    return Fit(model, opinion, by_people, copy_of)


def fit_to_labels(
    votes: Votes, features: Features, labels: Probabilities, rng: np.random.Generator
) -> AutoModel:
    """The model that best explains another method's probabilities."""
    nobody, voters = np.full(votes.n_items, -1), Voters.of(votes, np.full(votes.n_workers, -1))
    learners = Learners(features, votes.per_item > 0, rng) or None
    candidates = choose_candidates(votes, votes.sparse_counts.sum(axis=0))
    em = Em(_crowd(voters, votes, candidates), voters, nobody, learners)
    return AutoModel(em.fit_to(shares(candidates.gather(labels.to_dense))))


def by_usual_workers(votes: Votes) -> Probabilities:
    """Majority vote, as sure as it would be if every worker had the usual accuracy. Nothing is fitted."""
    candidates = choose_candidates(votes, votes.sparse_counts.sum(axis=0))
    crowd, usual = Crowd(votes, candidates), constants.USUAL_ACCURACY
    nats = np.float32(vote_log_odds(np.array(usual), candidates.classes.shape[1]))
    scores = nats * crowd.counts + crowd.answer_evidence(np.full(votes.n_workers, usual))
    return Probabilities(softmax(scores), candidates)


def _crowd(voters: Voters, votes: Votes, candidates: Candidates) -> Crowd:
    return Crowd(voters.apply(votes), candidates)


def _candidates(votes: Votes, gold: Ints, learners: Learners | None) -> Candidates:
    sizes = votes.sparse_counts.sum(axis=0)
    candidates = choose_candidates(votes, sizes)
    if candidates.complete or learners is None:
        return candidates
    guess = Probabilities(first_guess(Crowd(votes, candidates)), candidates).with_gold(gold)
    return choose_candidates(votes, sizes, learners.fit(guess)[1])


def _how_people_picked(
    programs: Probabilities, people: Probabilities, seen: Mask, among: Mask
) -> tuple[Mask, Mask]:
    """Which of the items that people saw can pass for a random sample, and which for the least sure.

    Nothing records this. People who never confirm the models were only correcting them, and teach nothing.
    """
    nothing = np.zeros_like(seen)
    if not seen.any() or (programs.labels == people.labels)[seen].mean() < 0.05:
        return nothing, nothing
    confidence = programs.confidence
    error = confidence[among].std() / np.sqrt(seen.sum()) + 1e-6
    if confidence[seen].mean() > confidence[among].mean() - 3 * error:
        return seen, nothing
    return seen & (confidence >= np.median(confidence[among])), seen & (
        confidence < np.median(confidence[among])
    )


def _joined(
    main: CrowdModel, people: Crowd, evidence: Floats | float, theirs: Opinion, programs: Crowd
) -> Opinion:
    """The people's opinion, in which that of the language models takes the place of the prior.

    People define the task, so the models' say falls with the square of the number of people on an item.
    """
    say = ((programs.votes.per_item > 0) / np.maximum(people.votes.per_item, 1) ** 2).astype(np.float32)[
        :, None
    ]
    prior = people.candidates.spread(main.log_shares)
    return main.opinion(people, (1 - say) * evidence + say * (np.log(theirs.decided.values) - prior))
