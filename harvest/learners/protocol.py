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
        from sklearn.base import clone

        model, seed = clone(self.estimator), int(rng.integers(2**31))
        unseeded = [
            name
            for name, value in model.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        model.set_params(**dict.fromkeys(unseeded, seed))
        # All arms share these arrays, and an estimator with `copy=False` works in place.
        self._model = model.fit(features[:, CONTEXT:].copy(), labels.copy())

    def score(self, features: Floats) -> Floats:
        features = features[:, CONTEXT:].copy()
        if hasattr(self._model, "decision_function"):
            return np.asarray(self._model.decision_function(features))
        if hasattr(self._model, "predict_proba"):
            return np.asarray(self._model.predict_proba(features))[:, -1]
        return np.asarray(self._model.predict(features))
