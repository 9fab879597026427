"""Scores of a set of results: the same figures for the command line, the API and the pages."""

from app.report.html import SCORES_CSS, render_scores
from app.report.model import Scores
from app.report.scoring import score
from app.report.summary import SampleSummary

__all__ = ["SCORES_CSS", "SampleSummary", "Scores", "render_scores", "score"]
