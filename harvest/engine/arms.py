"""An arm: a learner with its own ranking of the frontier."""

from collections.abc import Callable, Iterator

import numpy as np

from harvest.arrays import Floats, Ints
from harvest.engine.graph import Graph
from harvest.engine.ranking import Ranking
from harvest.features import Feature
from harvest.learners import Heuristic, Learner

BACKLOG = 16384


class Arm:
    def __init__(self, name, learner, graph, salt):
        self.name, self.learner, self.graph = name, learner, graph
        self.ranking = Ranking(salt)
        self.shortlist = getattr(learner, "shortlist", 0)
        self.ready = isinstance(learner, Heuristic)
        self.error = None
        self.lesson = None
        self.backlog = []
        self.owed = 0

    def note(self, vertices, features):
        if self.shortlist:
            return
        self.backlog.append((vertices, features))
        self.owed += len(vertices)
        if self.owed > BACKLOG:
            self.catch_up()

    def catch_up(self):
        if self.lesson:
            features, labels, seed = self.lesson
            self.lesson = None
            try:
                self.learner.fit(features, labels, np.random.default_rng(seed))
                self.ready = True
            except Exception as error:
                self.ready, self.error = False, repr(error)
        for vertices, features in self.backlog:
            self.rank(vertices, features)
        self.backlog, self.owed = [], 0

    def rank(self, vertices, features):
        scores = self.score(features)
        self.ranking.put(vertices, scores, len(self.graph))
        return scores

    def score(self, features):
        if self.ready:
            try:
                return np.ascontiguousarray(self.learner.score(features), np.float32)
            except Exception as error:
                self.ready, self.error = False, repr(error)
        return features[:, Feature.TARGETS] - np.float32(2**20)
