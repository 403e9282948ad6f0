"""The learners that a bandit chooses among."""

from harvest.learners.protocol import Estimator, Heuristic, Learner

__all__ = ["Estimator", "Heuristic", "Learner"]
