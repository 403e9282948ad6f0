"""The learners that a bandit chooses among."""

from harvest.learners.protocol import Estimator, Heuristic, Learner
from harvest.learners.text import TextModel, TextRows

__all__ = ["Estimator", "Heuristic", "Learner", "TextModel", "TextRows"]
