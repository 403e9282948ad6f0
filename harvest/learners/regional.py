"""A model for each seed's region, for seeds that lie in unlike parts of the graph."""

from typing import Annotated

import numpy as np
from pydantic import Field

from harvest.arrays import Floats
from harvest.features import Feature
from harvest.learners.linear import Ewls, Ridge

MIN_ROWS = 20


class RegionalEwls:
    """EWLS fitted to each region apart. A region with too few rows for that uses the model of all rows."""

    def __init__(self, ridge: Ridge = 1.0, forgetting: Annotated[float, Field(gt=0, le=1)] = 0.99) -> None:
        self.ridge, self.forgetting = ridge, forgetting
        self._shared = Ewls(ridge, forgetting)
        self._models: dict[float, Ewls] = {}

    def fit(self, features: Floats, labels: Floats, rng: np.random.Generator) -> None:
        self._shared.fit(features, labels, rng)
        regions, sizes = np.unique(features[:, Feature.REGION], return_counts=True)
        self._models = {region: Ewls(self.ridge, self.forgetting) for region in regions[sizes >= MIN_ROWS]}
        for region, model in self._models.items():
            inside = features[:, Feature.REGION] == region
            model.fit(features[inside], labels[inside], rng)

    def score(self, features: Floats) -> Floats:
        scores = self._shared.score(features)
        for region in self._models.keys() & set(features[:, Feature.REGION].tolist()):
            inside = features[:, Feature.REGION] == region
            scores[inside] = self._models[region].score(features[inside])
        return scores
