"""The harvesting policy: a bandit chooses a learner, and the learner a node."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from harvest.arrays import Floats, Ints
from harvest.engine.events import Choice, Pull
from harvest.engine.policy import Policy
from harvest.engine.state import State
from harvest.features import Feature
from harvest.learners import Learner
from harvest.learners.heuristics import Mod
from harvest.learners.linear import Logistic
from harvest.selection import strategies
from harvest.selection.arms import SPARE, Arm
from harvest.selection.crowding import LATEST, crowding
from harvest.selection.evidence import Evidence
from harvest.selection.frontier import candidates
from harvest.wire import Candidate, Observation, Status, Strategy

GROWTH, LONGEST_GAP = 0.05, 250
"""Learners are refitted when their examples have grown by this share, or by this many."""
RESCORED = 8192
"""The most nodes to score again after a refit. A larger frontier is swept a stretch at a time."""


class Nominee(NamedTuple):
    vertex: int
    score: float
    features: Floats


class Harvester(Policy):
    def __init__(self, state: State, own_learners: Mapping[str, Learner]) -> None:
        strategy, self._seed = state.settings.strategy, state.settings.random_seed or 0
        assert isinstance(strategy, Strategy)
        self.graph, self._leases, self._warmup = state.graph, state.leases, strategy.warmup
        self.evidence = Evidence(state, paper=strategy.features == "paper")
        self.bandit = strategies.build_bandit(strategy)
        salt = int(np.random.default_rng(self._seed).integers(2**31))

        def arm(name: str, learner: Learner) -> Arm:
            return Arm(name, learner, self.evidence, salt)

        learners = [strategies.build_learner(learner, own_learners) for learner in strategy.learners]
        self.arms = list(map(arm, strategies.arm_names(strategy), learners))
        # The scout forecasts every pick and draws up the shortlists, whether or not it is an arm.
        self._forecaster = next((each for each in learners if isinstance(each, Logistic)), Logistic())
        scouts = [each for each in self.arms if each.learner is self._forecaster]
        self._scout = scouts[0] if scouts else arm("logistic", self._forecaster)
        self._starter = arm("mod", Mod())
        self._ranked = list(dict.fromkeys([*self.arms, self._scout, *[self._starter] * bool(self._warmup)]))
        self._lead = self.arms[0] if len(self.arms) == 1 and not self.arms[0].shortlist else self._scout
        """Its ranking is always up to date, and orders the frontier for readers."""
        self._turn = self._refit_at = self._swept = 0
        self._stale: list[Ints] = []

    def status(self) -> Status:
        return "ready" if self.graph.open_count else "exhausted"

    def choose(self, count: int, rng: np.random.Generator) -> list[Choice]:
        self.digest()  # There is work left only after an interrupt.
        leased = list(islice(reversed(self._leases.live), LATEST))[::-1]
        in_flight = self.graph.add(leased).tolist() if leased else []
        nominations = {arm: self._nominate(arm, count, in_flight) for arm in self._ranked}
        choices, rows = [], []
        for turn in range(self._turn, self._turn + min(count, self.graph.open_count)):
            pull = self.bandit.pull(turn, rng) if turn >= self._warmup else None
            arm = self.arms[pull.arm] if pull else self._starter
            vertex, score, features = next(nominations[arm])
            if pull and self.bandit.hears_all:
                pull = _with_advice(pull, [next(nominations[each]).vertex for each in self.arms])
            self.graph.set_open(vertex, False)
            in_flight.append(vertex)
            choice = Choice(node=self.graph.ids[vertex], learner="mod", via=self.graph.via(vertex))
            if arm.ready:
                choice.learner, choice.score, choice.pull = arm.name, score, pull
            else:
                choice.score = float(features[Feature.TARGETS])
                if arm.has_failed:  # An arm that is never judged would draw most of the pulls for good.
                    choice.pull = pull
            choices.append(choice)
            rows.append(features)
        if choices:
            for choice, forecast in zip(
                choices, self._forecaster.forecast(np.array(rows)).tolist(), strict=True
            ):
                choice.forecast = round(min(max(forecast, 0.001), 0.999), 3)
        return choices

    def candidates(self, start: int, stop: int) -> list[Candidate]:
        return candidates(self.evidence, self._lead, self.arms, start, stop)

    def picked(self, choice: Choice) -> None:
        self._turn += choice.score is not None
        self.evidence.freeze(choice.node)

    def reopened(self, vertex: int) -> None:
        self._stale.append(np.array([vertex], np.int32))

    def retract(self, vertex: int) -> None:
        self.evidence.retract(vertex)

    def merging(self, vertex: int, survivor: int) -> None:
        self.evidence.hints.hand_over(vertex, survivor)

    def observed(self, vertex: int, observation: Observation, choice: Choice | None) -> None:
        self.evidence.add(vertex, observation, choice)
        self._stale.append(self.graph.neighbors(vertex))
        if choice and choice.pull and observation.target is not None:
            self.bandit.reward(choice.pull, observation.target)

    def relabelled(self, vertex: int) -> None:
        self.evidence.structure.enter(vertex, None, ())
        self._stale.append(self.graph.neighbors(vertex))
        self._refit_at = 0

    def digest(self) -> None:
        if self._turn >= self._warmup and self._starter in self._ranked:
            self._ranked.remove(self._starter)
        if self.evidence.examples >= self._refit_at:
            self._refit()
        if not self._stale:
            return
        stale = self._stale[0] if len(self._stale) == 1 else np.unique(np.concatenate(self._stale))
        stale, self._stale = stale[self.graph.open[stale]], []
        for start in range(0, len(stale), RESCORED):
            vertices = stale[start : start + RESCORED]
            features = self.evidence.features(vertices)
            for arm in self._ranked:
                arm.note(vertices, features)
        self._lead.catch_up()

    def failures(self) -> dict[str, str]:
        errors = {arm.name: arm.error for arm in self.arms if arm.error}
        for arm in self.arms:
            arm.error = None
        return errors

    @property
    def nbytes(self) -> int:
        return self.evidence.nbytes + sum(arm.nbytes for arm in self._ranked)

    def _nominate(self, arm: Arm, count: int, in_flight: list[int]) -> Iterator[Nominee]:
        """The arm's favourite open node, again and again. One scoring serves a whole batch."""
        while True:
            if arm.shortlist:
                arm.catch_up()
                vertices, features, _ = self._scout.best(max(arm.shortlist, count))
                scores = arm.score(features)
            else:
                vertices, features, scores = arm.best(count)
            order = np.argsort(-scores, kind="stable")[: count + SPARE]
            while len(order := order[self.graph.open[vertices[order]]]):
                place = order[0]
                if arm.patience and in_flight:
                    best = order[: 1 + SPARE]
                    penalties = arm.patience * crowding(self.graph, in_flight, vertices[best])
                    place = best[np.argmax(scores[best] - penalties)]
                yield Nominee(int(vertices[place]), float(scores[place]), features[place])

    def _refit(self) -> None:
        examples, graph = self.evidence.examples, self.graph
        self._refit_at = examples + min(LONGEST_GAP, max(2, int(GROWTH * examples)))
        lesson = self.evidence.study(np.random.default_rng((self._seed, examples, 1)))
        for arm in self._ranked:
            arm.lesson = lesson
        if graph.open_count <= RESCORED:
            self._stale = [np.flatnonzero(graph.open).astype(np.int32)]
            for arm in self._ranked:
                arm.forget()
        else:
            stretch = (self._swept + np.arange(RESCORED // 2, dtype=np.int32)) % len(graph)
            self._swept = int(stretch[-1]) + 1
            self._stale += [stretch, self._scout.ranking.take(RESCORED // 2, graph.open)]


def _with_advice(pull: Pull, nominees: list[int]) -> Pull:
    """Arms that name the same node pool their chances, and will share its reward."""
    same = np.equal.outer(nominees, nominees)
    chances = same @ np.array(pull.chances)
    return Pull(arm=pull.arm, chances=chances.tolist(), backers=np.flatnonzero(same[pull.arm]).tolist())
