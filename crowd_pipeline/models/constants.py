"""Every constant of `auto`. docs/auto.md gives the model, and how these were chosen.

A number of votes is the worth of a prior: what is known beforehand counts as so many votes beside the real
ones.
"""

# How workers err

USUAL_ACCURACY = 0.8
"""A worker's accuracy before anything has checked it. One such vote multiplies its class's odds by four."""
CROWD_VOTES = 10
"""The worth of `USUAL_ACCURACY` in the crowd's accuracy."""
WORKER_VOTES = 6
"""The worth of the crowd's accuracy in a worker's."""
PATTERN_VOTES = 0.5
"""Added to each cell of the crowd's pattern of errors.

Beyond `MATRIX_CLASSES`, a row gets as much as at that size.
"""
MATRIX_VOTES = (8, 32, 128, 1024)
"""The worth of a worker's accuracy and the crowd's pattern in their matrix. The data chooses among these."""
LEVEL_VOTES = 6
"""The worth of a worker's matrix in their matrices for clear and hard items, for each wrong class."""
CONFIDENCE_VOTES, CONFIDENCE_BANDS = 50, 3
"""A worker who states a confidence is split into bands of it, if there are this many votes for each."""

# Workers who err together

USUAL_CORRELATION = 0.03
"""The mean and the spread of the prior of the correlation between two workers' errors."""
DEPENDENCE_RATE = 25
"""dependence = 1 - exp(-rate x correlation)."""
ANCHOR = 0.25
"""At full dependence, the share of EM's targets that comes from plain voting."""
SAFE_STEPS = 200
"""EM takes at most this x (1 - dependence)^2 steps in a row."""
FAMILIAR_VOTES = 50
"""With this many votes, half of a worker's leaning is known. The rest may pass for the classes' shares."""
SOFTENING = 0.8
"""At full dependence, the share of the reported probabilities that comes from the vote shares."""
CLUSTER_TRUST = 0.7
"""The weight of the features' clusters, whose evidence is partly counted twice."""

# When a vote stands

MIN_LEAD = 0.2
"""The workers' summed accuracy above that under the best renaming of the classes. With less, votes stand."""
LONE_MARGIN, CHECKED_ITEMS = 4.5, 100
"""Nats that it takes to overrule a vote where no item has two. It halves once this many items do."""
RARE_ITEMS = 130
"""Beyond `MATRIX_CLASSES`, a vote for a class of n items gets log(1 + (this / n)^2) nats."""

# Features

RIDGE_CAUTION = 6
"""Multiplies the ridge penalty that best predicts the targets, since that one learns their errors too."""
RARE_TERM = 8
"""A term that is in this many texts counts half in naive Bayes."""
FAMILY_SHARE, RELATIVES = 0.1, 6
"""Two classes are relatives if one takes this share of the other's doubt. A class has at most so many."""
FAMILY_PRIOR, STRAY_TERMS = 1, 0.3
"""Within a family: the count that a term starts with, and the share of a text's terms that fit any member."""
FIRST_WEIGHT = 3
"""The feature models' summed weight when EM starts."""
WEIGHT_COST = 1.0
"""Nats that a unit of a feature model's weight must earn."""

# Gold, and people beside language models

GOLD_ITEMS = 4
"""In the workers' matrices, an item with fairly picked gold counts as 1 + this x dependence^2 items."""
HEAD_SMOOTHING = 0.05
"""Even odds mixed into the probabilities that the head starts from."""
HEAD_SPREAD, POSTERIOR_SPREAD = 1.25, 0.8
"""The least spread of the head's weights, other than none; and that of the weight on the probabilities."""
HEAD_COST = 0.3
"""Nats that each wider spread must earn on held-out labels. The first must earn twice as many."""
HEAD_LABELS = 100
"""With this many labels, the spreads are halved."""
HEAD_REACH = 20
"""The head changes an item in full once it has learnt from this many that are random, or as sure."""

# Label errors

SLNC_WEIGHT = 0.1
"""What SLNC's standardised loss and its correctors' log-odds each add to a label's log-odds of error."""

# Work and memory. These change a result only on large inputs.

MATRIX_CLASSES, MATRIX_CELLS = 32, 10_000_000
"""Beyond these classes, or workers x classes x classes, each worker has one accuracy in place of matrices."""
CANDIDATES = 16
"""Beyond `MATRIX_CLASSES`, the classes kept for each item."""
WARM_UP, MAX_STEPS, TOLERANCE = 2, 40, 5e-4
"""EM's first steps fit no pattern of errors, since a free one can swap classes.

It stops once items move less.
"""
LEAN_STEPS = 3
"""Steps of proportional fitting for a worker's leaning."""
ROUNDS, ROUND_STEPS = 8, 3
"""The most refits of the feature models, and steps of EM after each."""
ROUND_TOLERANCE = 5e-3
"""Once a refit moves the items less, the next is the last."""
STEP_CELLS, ROUND_CELLS = 100_000_000, 40_000_000
"""Items x candidates, times the steps or the rounds, that a fit may cost."""
SAMPLE_CELLS, POOL_ROWS = 200_000, 1_000
"""The sample for the correlation and the lead, in votes x candidates; the fewest items for the pool."""
STRENGTH_CELLS = 5_000
"""Cells of the workers' matrices on which the choice among `MATRIX_VOTES` is made."""
KERNEL_ROWS, KERNEL_LANDMARKS = 25_000, 1_000
"""The most training rows and landmarks."""
KERNEL_ITEM_COST, KERNEL_COSTS = 40_000, (1e9, 1e10)
"""Rows x landmarks squared may be this much for each item, within these bounds."""
HEAD_FOLDS, HEAD_ROWS = 4, 3_000
"""The head's folds, and the most labels that it learns from."""
