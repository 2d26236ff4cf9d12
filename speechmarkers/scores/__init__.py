"""Every score, declared once. Importing a category's module registers its scores."""

from speechmarkers.scores import coherence, fluency, lexical, pronunciation, syntax, totals
from speechmarkers.scores.registry import all_scores

SCORES = all_scores()

__all__ = ["SCORES", "coherence", "fluency", "lexical", "pronunciation", "syntax", "totals"]
