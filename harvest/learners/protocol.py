"""What a learner is."""

from typing import Annotated, Any, Protocol, runtime_checkable

import numpy as np
from pydantic import Field

from harvest.arrays import Floats
from harvest.features import CONTEXT

Weight = Annotated[float, Field(ge=0, le=1000)]


@runtime_checkable
class Learner(Protocol):
    """Ranks frontier nodes. A row of `features` is a node; `harvest.features.Feature` names the columns.

    Two attributes are optional. With `has_prior = True`, it can score before its first `fit`. With
    `shortlist = n`, it scores only the n nodes that the logistic model likes best, which suits a slow model.
    """

    def fit(self, features: Floats, labels: Floats, rng: np.random.Generator) -> None:
        """Learn from fetched nodes, oldest first. Labels are 1 for a target and 0 otherwise; both occur."""

    def score(self, features: Floats) -> Floats:
        """One finite number for each row. The highest is fetched next."""


class Heuristic:
    """The base of a learner that needs no training, and so can pick from the start."""

    has_prior = True

    def fit(self, features: Floats, labels: Floats, rng: np.random.Generator) -> None:
        pass


class Estimator:
    """Any scikit-learn classifier or regressor, as a learner."""

    def __init__(self, estimator: Any, shortlist: int = 0) -> None:
        self.estimator, self.shortlist = estimator, shortlist

    def fit(self, features: Floats, labels: Floats, rng: np.random.Generator) -> None:
        # All arms share these arrays, and an estimator with `copy=False` works in place.
        self._model = seeded_clone(self.estimator, rng).fit(features[:, CONTEXT:].copy(), labels.copy())

    def score(self, features: Floats) -> Floats:
        return decisions(self._model, features[:, CONTEXT:].copy())


def seeded_clone(estimator: Any, rng: np.random.Generator) -> Any:
    """An unfitted copy, whose random states are set if they were not."""
    from sklearn.base import clone

    model, seed = clone(estimator), int(rng.integers(2**31))
    unseeded = [
        name for name, value in model.get_params().items() if name.endswith("random_state") and value is None
    ]
    return model.set_params(**dict.fromkeys(unseeded, seed))


def decisions(model: Any, rows: Any) -> Floats:
    """A fitted estimator's finest scores."""
    if hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(rows))
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(rows))[:, -1]
    return np.asarray(model.predict(rows))
