"""Scores of a set of results: the same figures for the command line, the API and the pages."""

from app.scores.html import SCORES_CSS, render_scores
from app.scores.model import Scores
from app.scores.outcome import Outcome
from app.scores.scoring import score

__all__ = ["SCORES_CSS", "Outcome", "Scores", "render_scores", "score"]
