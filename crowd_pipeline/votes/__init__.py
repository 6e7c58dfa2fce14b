"""Votes and gold: checked once as tables, then coded as the sparse arrays that every algorithm takes."""

from crowd_pipeline.votes.coded import Answers, Votes
from crowd_pipeline.votes.gold import tidy_gold
from crowd_pipeline.votes.ids import as_text, require_columns
from crowd_pipeline.votes.tidy import tidy_votes, vote_weights

__all__ = ["Answers", "Votes", "as_text", "require_columns", "tidy_gold", "tidy_votes", "vote_weights"]
