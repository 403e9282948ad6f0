"""The harvesting policy: a bandit chooses a learner, and the learner a node."""

from collections import Counter

import numpy as np

from harvest import strategies
from harvest.arrays import grown
from harvest.engine.arms import Arm
from harvest.engine.events import Choice
from harvest.engine.graph import TARGET
from harvest.engine.policy import Policy
from harvest.engine.structure import PAPER_WIDTH, TRAIT0, WIDTH, Structure
from harvest.features import TRAITS
from harvest.learners import Heuristic
from harvest.learners.linear import Logistic
from harvest.wire import Candidate


class Harvester(Policy):
    def __init__(self, state, own):
        self.state, self.graph = state, state.graph
        self.strategy = s = state.settings.strategy
        self.seed = state.settings.random_seed
        self.bandit = strategies.build_bandit(s)
        salt = int(np.random.default_rng(self.seed).integers(2**31))
        self.arms = [
            Arm(n, strategies.build_learner(l, own), self.graph, salt)
            for n, l in zip(strategies.arm_names(s), s.learners)
        ]
        self.scout = next((a for a in self.arms if isinstance(a.learner, Logistic)), None)
        self.all = list(self.arms)
        if self.scout is None and any(a.shortlist for a in self.arms):
            self.scout = Arm("logistic", Logistic(), self.graph, salt)
            self.all.append(self.scout)
        self.scout = self.scout or self.arms[0]
        self.structure = Structure(self.graph)
        self.width = int(PAPER_WIDTH if s.features == "paper" else WIDTH)
        self.rows = np.zeros((16, self.width), np.float32)
        self.vertices = np.zeros(16, np.int32)
        self.n = self.due = self.turn = 0
        self.frozen = {}
        self.dirty = []
        self.traits = {}
        self.seen = Counter()

    def features(self, vertices):
        return self.structure.features(vertices, self.width)

    def status(self):
        return "ready" if self.graph.open_count else "exhausted"

    def candidates(self, start, stop):
        vs = np.flatnonzero(self.graph.open)
        vs = vs[np.argsort(-self.scout.ranking.scores[vs], kind="stable")[start:stop]].astype(np.int32)
        return [
            Candidate(
                node=self.graph.ids[v],
                learner=self.scout.name,
                score=float(self.scout.ranking.scores[v]),
                via=self.graph.via(v),
                target_neighbors=int(x[1]),
                other_neighbors=int(x[2] - x[1]),
                hints=[],
            )
            for v, x in zip(vs.tolist(), self.features(vs))
        ]

    def choose(self, count, rng):
        choices = []
        while len(choices) < count and self.graph.open_count:
            pull = self.bandit.pull(self.turn + len(choices), rng)
            arm = self.arms[pull.arm]
            arm.catch_up()
            source = self.scout if arm.shortlist else arm
            vs = source.ranking.take(arm.shortlist or 16, self.graph.open)
            x = self.features(vs)
            scores = source.rank(vs, x)
            if arm.shortlist:
                scores = arm.score(x)
            best = scores.argmax()
            v = int(vs[best])
            self.graph.set_open(v, False)
            choices.append(
                Choice(
                    node=self.graph.ids[v],
                    learner=arm.name if arm.ready else "mod",
                    score=float(scores[best]),
                    via=self.graph.via(v),
                    pull=pull if arm.ready else None,
                )
            )
        return choices

    def picked(self, choice):
        self.turn += 1
        v = self.graph.index[choice.node]
        if len(self.graph.arcs[v]):
            self.frozen[choice.node] = self.features(np.array([v], np.int32))[0]

    def reopened(self, vertex):
        self.dirty.append(np.array([vertex], np.int32))

    def retract(self, vertex):
        if self.graph.labels[vertex]:
            self.structure.tally(vertex, -1)

    def relabelled(self, vertex):
        self.structure.tally(vertex, 1)
        self.due = 0
        self.dirty.append(self.graph.neighbors(vertex))

    def observed(self, vertex, observation, choice):
        row = self.frozen.pop(observation.node, None)
        if observation.outcome != "ok":
            return
        self.structure.tally(vertex, 1)
        for k, val in (observation.attributes or {}).items():
            for tag in val if isinstance(val, list) else [val]:
                key = (k, tag)
                self.seen[key] += 1
                if key not in self.traits and self.seen[key] >= 3 and len(self.traits) < TRAITS:
                    self.traits[key] = len(self.traits)
                if key in self.traits:
                    self.structure.profiles[self.structure.rows[vertex], TRAIT0 + self.traits[key]] = 1
        self.dirty.append(self.graph.neighbors(vertex))
        if choice and choice.pull:
            self.bandit.reward(choice.pull, observation.target)
        if row is not None:
            self.rows, self.vertices = grown(self.rows, self.n + 1), grown(self.vertices, self.n + 1)
            self.rows[self.n], self.vertices[self.n] = row, vertex
            self.n += 1

    def digest(self):
        if self.n >= max(self.due, self.strategy.warmup):
            self.due = self.n + min(200, max(2, int(self.n * 0.04)))
            lo = max(0, self.n - 4000)
            y = (self.graph.labels[self.vertices[lo : self.n]] == TARGET).astype(np.float32)
            if 0 < y.sum() < len(y):
                for arm in self.all:
                    arm.lesson = (self.rows[lo : self.n], y, (self.seed, self.n))
                if self.graph.open_count < 20000:
                    self.dirty = [np.flatnonzero(self.graph.open).astype(np.int32)]
                    for arm in self.all:
                        arm.backlog, arm.owed = [], 0
        if self.dirty:
            vs = np.unique(np.concatenate(self.dirty)) if len(self.dirty) > 1 else self.dirty[0]
            vs = vs[self.graph.open[vs]]
            self.dirty = []
            x = self.features(vs)
            for arm in self.all:
                arm.note(vs, x)
            self.scout.catch_up()
