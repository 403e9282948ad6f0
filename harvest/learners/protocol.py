"""What a learner is."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from harvest.arrays import Floats


@runtime_checkable
class Learner(Protocol):
    """Ranks frontier nodes. A row of `features` is a node; `harvest.features.Feature` names the columns."""

    def fit(self, features: Floats, labels: Floats, rng: np.random.Generator) -> None:
        """Learn from fetched nodes, oldest first. Labels are 1 for a target and 0 otherwise; both occur."""

    def score(self, features: Floats) -> Floats:
        """One finite number for each row. The highest is fetched next."""


class Heuristic:
    """The base of a learner that needs no training, and so can pick from the start."""

    def fit(self, features: Floats, labels: Floats, rng: np.random.Generator) -> None:
        pass


class Estimator:
    """Any scikit-learn classifier or regressor, as a learner."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, features: Floats, labels: Floats, rng: np.random.Generator) -> None:
        from sklearn.base import clone

        model, seed = clone(self.estimator), int(rng.integers(2**31))
        unseeded = [
            name
            for name, value in model.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        self._model = model.set_params(**dict.fromkeys(unseeded, seed)).fit(features, labels)

    def score(self, features: Floats) -> Floats:
        if hasattr(self._model, "decision_function"):
            return np.asarray(self._model.decision_function(features))
        if hasattr(self._model, "predict_proba"):
            return np.asarray(self._model.predict_proba(features))[:, -1]
        return np.asarray(self._model.predict(features))
