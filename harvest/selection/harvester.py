"""The harvesting policy: a bandit chooses a learner, and the learner a node."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from harvest.arrays import Floats, Ints
from harvest.engine.changes import Change, Labelled, Leased
from harvest.engine.events import Choice
from harvest.engine.state import State
from harvest.features import Feature
from harvest.learners import Learner
from harvest.learners.heuristics import ActiveSearch, BreadthFirst, Mod
from harvest.learners.linear import Logistic
from harvest.selection import strategies
from harvest.selection.arms import SPARE, Arm
from harvest.selection.crowding import LATEST, crowding
from harvest.selection.evidence import Evidence
from harvest.selection.explanations import explain
from harvest.selection.exploration import Exploration
from harvest.selection.paging import PageValues
from harvest.selection.policy import Policy
from harvest.selection.relevance import Relevance
from harvest.selection.sweep import FrontierSweep
from harvest.wire import FrontierNode, Pull, Status, Strategy

GROWTH, LONGEST_GAP = 0.05, 250
"""Learners are refitted when their examples have grown by this share, or by this many."""
TEXT_MODEL = "text_model"
UNLABELLED = 0.2
"""Past so many unlabelled nodes for each labelled one, active search makes the picks."""
RESCORED = 8192
"""The most nodes to score again after a refit. A larger frontier is swept a stretch at a time."""


class Nominee(NamedTuple):
    vertex: int
    score: float
    features: Floats


class Harvester(Policy):
    def __init__(self, state: State, own: strategies.Own) -> None:
        strategy, self._seed = state.settings.strategy, state.settings.random_seed or 0
        assert isinstance(strategy, Strategy)
        self.state, self._warmup = state, strategy.warmup
        self.bandit = strategies.build_bandit(strategy)
        salt = int(np.random.default_rng(self._seed).integers(2**31))
        learners = [strategies.build_learner(learner, own) for learner in strategy.learners]
        reads_text = any(getattr(learner, "reads_text", True) for learner in learners)
        self._relevance = Relevance(
            state, strategies.build_text_model(strategy.text_model, own), salt, reads_text
        )
        self.evidence = Evidence(state, self._relevance, paper=strategy.features == "paper")

        def arm(name: str, learner: Learner) -> Arm:
            return Arm(name, learner, self.evidence, salt)

        self.arm_names = strategies.arm_names(strategy)
        self.arms = list(map(arm, self.arm_names, learners))
        # A logistic model forecasts every pick and draws up the shortlists, whether or not it is an arm.
        self.forecaster = next((each for each in learners if isinstance(each, Logistic)), Logistic())
        logistic = [each for each in self.arms if each.learner is self.forecaster]
        self._logistic = logistic[0] if logistic else arm("logistic", self.forecaster)
        self._starter = arm("mod", Mod())
        self._ranked = list(
            dict.fromkeys([*self.arms, self._logistic, *[self._starter] * bool(self._warmup)])
        )
        self._lead = self.arms[0] if len(self.arms) == 1 and not self.arms[0].shortlist else self._logistic
        """Its ranking is always up to date, and orders the frontier for readers."""
        self._paging = PageValues(self.evidence, self.forecaster)
        self._turn = self._refit_at = 0
        self._sweep = FrontierSweep(state.frontier)
        self._exploration = Exploration(state, self._relevance) if strategy.explore else None
        spreading = [place for place, learner in enumerate(learners) if isinstance(learner, ActiveSearch)]
        self._propagation = spreading[0] if spreading and strategy.features == "all" else None
        self._unread: deque[Change] = deque()

    def read(self, changes: list[Change]) -> None:
        self._unread += changes  # What an interrupt leaves here is read the next time.
        self.evidence.make_room()
        while self._unread:
            change = self._unread.popleft()
            self._paging.read(change)
            if (choice := self.evidence.read(change)) and choice.pull:
                self.bandit.reward(choice.pull, isinstance(change, Labelled) and bool(change.target))
            if isinstance(change, Labelled) and change.target is not None and self._exploration:
                self._exploration.count(change.target, self._relevance.is_marked(change.vertex))
            elif isinstance(change, Leased):
                self._relevance.documents.vectors.earn()
                self._turn += change.choice.score is not None

    def refresh(self) -> None:
        if self._turn >= self._warmup and self._starter in self._ranked:
            self._ranked.remove(self._starter)
        evidence = self.evidence
        stale = evidence.take_stale()
        if evidence.examples >= self._refit_at or evidence.is_corrected or self._relevance.is_outgrown:
            stale = self._refit(stale)
        elif self._sweep.left and self.state.candidates:
            # No link brings a pool's records up for scoring, so its sweep moves on at every event.
            stale = np.concatenate([stale, self._sweep.stretch(RESCORED // 4)])
        stale = self._rescore(stale)
        if self._relevance.is_encoding:
            encoded = self._relevance.encode_best(stale, self._lead.ranking.scores[stale])
            self._rescore(self._refit(encoded) if self._relevance.is_outgrown else encoded)

    def supply(self) -> Status:
        return "ready" if self.state.frontier.count or self.state.frontier.page_count else "exhausted"

    def choose(self, count: int, taken: list[int], rng: np.random.Generator) -> list[Choice]:
        state, graph, chosen = self.state, self.state.graph, set(taken)
        leased = list(islice(reversed(state.leases.live), LATEST))[::-1]
        in_flight = list(map(graph.ids.find, leased))
        nominations: dict[Arm, Iterator[Nominee]] = {}
        self.evidence.chosen.clear()

        def favourite(arm: Arm = self._logistic) -> Nominee:
            if arm not in nominations:
                nominations[arm] = self._nominate(arm, count + len(taken), chosen, in_flight)
            return next(nominations[arm])

        nodes, pages = state.frontier.count - len(taken), state.frontier.page_count
        choices: list[Choice] = []
        turn = self._turn
        while len(choices) < count and (nodes or pages):
            if pages and (page := self._page(chosen, favourite if nodes else None, rng)):
                choices.append(page)
                chosen.add(graph.ids.find(page.node))
                pages -= 1
                continue
            if not pages and (far := self._explore(chosen, favourite, rng)):
                chosen.add(far.vertex)
                choices.append(self._choice(None, None, far))
                nodes -= 1
                continue
            pull = self.bandit.pull(turn, rng) if turn >= self._warmup else None
            if pull and not pull.chances and self._propagation is not None and self._is_ahead_of_labels():
                pull = pull.model_copy(update={"arm": self._propagation})
            arm = self.arms[pull.arm] if pull else self._starter
            nominee = favourite(arm)
            if pull and self.bandit.hears_all:
                pull = _with_advice(pull, [favourite(each).vertex for each in self.arms])
            chosen.add(nominee.vertex)
            in_flight.append(nominee.vertex)
            choices.append(self._choice(arm, pull, nominee))
            turn, nodes = turn + 1, nodes - 1
        return choices

    def ranked(self, count: int, returning: list[int]) -> list[int]:
        state, back = self.state, np.array(returning, np.int32)
        is_page = state.graph.fetched[back]
        vertices = np.flatnonzero(state.frontier.open).astype(np.int32)
        scores = self._lead.ranking.scores[vertices]
        if len(lapsed := back[~is_page]):
            fresh = self._lead.peek(self.evidence.peek(lapsed))
            vertices, scores = np.append(vertices, lapsed), np.append(scores, fresh)
        nodes = _best(vertices, scores, count)
        pages = np.append(np.flatnonzero(state.frontier.pages).astype(np.int32), back[is_page])
        if len(pages):
            # A page stands before the first node that is worth less.
            chances = np.minimum.accumulate(self.forecaster.forecast(self.evidence.peek(nodes)))
            nodes = _best(np.append(nodes, pages), np.append(chances, self._paging.indices(pages)), count)
        listed: list[int] = nodes.tolist()
        return listed

    def explain(self, vertices: list[int]) -> list[FrontierNode]:
        return explain(self.evidence, sorted(self.arms, key=lambda arm: arm is not self._lead), vertices)

    def forecasts(self, vertices: Ints) -> Floats | None:
        is_fitted = self._lead is self._logistic
        return self.forecaster.forecast(self.evidence.peek(vertices)) if is_fitted else None

    def failures(self) -> dict[str, str]:
        errors = {arm.name: arm.error for arm in self.arms if arm.error}
        for arm in self.arms:
            arm.error = None
        if self._relevance.error:
            errors[TEXT_MODEL], self._relevance.error = self._relevance.error, None
        return errors

    @property
    def encoder_error(self) -> str | None:
        return self._relevance.documents.vectors.error

    @property
    def nbytes(self) -> int:
        return self.evidence.nbytes + sum(arm.nbytes for arm in self._ranked)

    def _rescore(self, stale: Ints) -> Ints:
        """Returns those of the vertices that are open."""
        stale = stale[self.state.frontier.open[stale]] if len(stale) else stale
        for start in range(0, len(stale), RESCORED):
            vertices = stale[start : start + RESCORED]
            features = self.evidence.features(vertices)
            for arm in self._ranked:
                arm.note(vertices, features)
        self._lead.catch_up()
        return stale

    def _page(
        self, chosen: set[int], favourite: Callable[[], Nominee] | None, rng: np.random.Generator
    ) -> Choice | None:
        """The best page, if it is worth more than the best node. Breadth-first reads all, oldest first."""
        if isinstance(self._lead.learner, BreadthFirst):
            vertex = next(
                each for each in map(int, np.flatnonzero(self.state.frontier.pages)) if each not in chosen
            )
        else:
            vertex, index = self._paging.best(chosen, rng)
            if favourite and index <= self._forecast(favourite()):
                return None
        return Choice(
            node=self.state.records[vertex].node, learner="page", cursor=self.state.records[vertex].more
        )

    def _explore(
        self, chosen: set[int], favourite: Callable[[], Nominee], rng: np.random.Generator
    ) -> Nominee | None:
        if not (self._exploration and (share := self._exploration.share(best_is_marked=False))):
            return None
        if self._relevance.is_marked(favourite().vertex):
            share = self._exploration.share(best_is_marked=True)
        if rng.random() >= share or (vertex := self._exploration.vertex(chosen, rng)) is None:
            return None
        return Nominee(vertex, 0, self.evidence.features_of(vertex))

    def _is_ahead_of_labels(self) -> bool:
        """With no hints and many labels still to come, spreading those at hand beats any training."""
        outcomes = self.state.records.outcomes
        return outcomes["unlabelled"] > UNLABELLED * outcomes["ok"] and not self._relevance.is_used

    def _forecast(self, nominee: Nominee) -> float:
        return self.forecaster.forecast(nominee.features[None]).item()

    def _choice(self, arm: Arm | None, pull: Pull | None, nominee: Nominee) -> Choice:
        graph, score = self.state.graph, nominee.score
        self.evidence.chosen[nominee.vertex] = nominee.features.copy()
        if arm and not arm.ready:
            # An arm that fails and is never judged would draw most of the pulls for good.
            score, pull = float(nominee.features[Feature.TARGETS]), pull if arm.has_failed else None
        return Choice(
            node=graph.ids[nominee.vertex],
            learner=(arm.name if arm.ready else "mod") if arm else "explore",
            score=score,
            via=graph.via(nominee.vertex),
            forecast=round(min(max(self._forecast(nominee), 0.001), 0.999), 3),
            pull=pull,
        )

    def _nominate(self, arm: Arm, count: int, chosen: set[int], in_flight: list[int]) -> Iterator[Nominee]:
        """The arm's favourite node that is not yet chosen, again and again. One scoring serves a batch."""
        if arm.shortlist:
            arm.catch_up()
            vertices, features, _ = self._logistic.best(max(arm.shortlist, count))
            scores = arm.score(features)
        else:
            vertices, features, scores = arm.best(count)
        order = np.argsort(-scores, kind="stable")[: count + SPARE]
        places = dict(zip(vertices[order].tolist(), order.tolist(), strict=True))
        while True:
            best = list(islice((at for vertex, at in places.items() if vertex not in chosen), 1 + SPARE))
            place = best[0]
            if arm.patience and in_flight:
                penalties = arm.patience * crowding(self.state.graph, in_flight, vertices[best])
                place = best[np.argmax(scores[best] - penalties)]
            yield Nominee(int(vertices[place]), float(scores[place]), features[place])

    def _refit(self, stale: Ints) -> Ints:
        """Returns the vertices to score again."""
        examples, frontier = self.evidence.examples, self.state.frontier
        # A new topic makes every score useless. Growth does so too, but ever more rarely.
        is_whole = frontier.count <= RESCORED or self._relevance.is_outgrown
        self._sweep.left = 0 if is_whole else frontier.count
        self._refit_at = examples + min(LONGEST_GAP, max(2, int(GROWTH * examples)))
        training_set = self.evidence.training_set(np.random.default_rng((self._seed, examples, 1)))
        for arm in self._ranked:
            arm.training_set = training_set
        if is_whole:
            for arm in self._ranked:
                arm.forget()
            return np.flatnonzero(frontier.open).astype(np.int32)
        if self.state.candidates:
            return np.union1d(stale, self._logistic.ranking.take(RESCORED // 4, frontier.open))
        best = self._logistic.ranking.take(RESCORED // 2, frontier.open)
        return np.unique(np.concatenate([stale, self._sweep.stretch(RESCORED // 2), best]))


def _best(vertices: Ints, scores: Floats, count: int) -> Ints:
    if count < len(vertices):
        near = -scores <= np.partition(-scores, count)[count]
        vertices, scores = vertices[near], scores[near]
    return vertices[np.argsort(-scores, kind="stable")[:count]]


def _with_advice(pull: Pull, nominees: list[int]) -> Pull:
    """Arms that name the same node pool their chances, and will share its reward."""
    same = np.equal.outer(nominees, nominees)
    chances = same @ np.array(pull.chances)
    return Pull(arm=pull.arm, chances=chances.tolist(), backers=np.flatnonzero(same[pull.arm]).tolist())
