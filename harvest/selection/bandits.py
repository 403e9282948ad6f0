"""Bandits: which learner picks next. Rewards may arrive late and out of order."""

import math
from abc import ABC, abstractmethod
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from harvest.arrays import Floats
from harvest.wire import Pull

Rate = Annotated[float, Field(gt=0, le=1)]


class Bandit(ABC):
    hears_all: ClassVar[bool] = False
    """Whether every arm nominates a node at each pick, and all who named the picked one share its reward."""

    def start(self, arms: int) -> None:
        self.hits, self.misses = np.zeros(arms), np.zeros(arms)

    @abstractmethod
    def pull(self, turn: int, rng: np.random.Generator) -> Pull:
        """Choose an arm. `turn` counts the earlier picks, answered or not."""

    def reward(self, pull: Pull, hit: bool) -> None:
        (self.hits if hit else self.misses)[pull.arm] += 1


class RoundRobin(Bandit):
    def pull(self, turn: int, rng: np.random.Generator) -> Pull:
        return Pull(arm=turn % len(self.hits))


class Thompson(Bandit):
    """Draws from each arm's Beta posterior, and pulls the highest."""

    def pull(self, turn: int, rng: np.random.Generator) -> Pull:
        # One at a time is quicker for so few. After a long streak the draws round to 0 or 1, and so can tie.
        counts = zip(self.hits.tolist(), self.misses.tolist(), strict=True)
        return Pull(arm=_best([rng.beta(hits + 1, misses + 1) for hits, misses in counts], rng))


class D3ts(Thompson):
    """Thompson sampling whose Beta parameters sum to about `cap` at most, so that old rewards fade
    (Murai et al., 2018)."""

    def __init__(self, cap: Annotated[float, Field(ge=2, le=1e9)] = 5.0) -> None:
        self.cap = cap

    def reward(self, pull: Pull, hit: bool) -> None:
        full = self.hits[pull.arm] + self.misses[pull.arm] + 2 >= self.cap - 1e-9
        super().reward(pull, hit)
        if full:
            for counts in (self.hits, self.misses):
                # Held above zero, which a Beta parameter would round to after a long streak.
                counts[pull.arm] = max((counts[pull.arm] + 1) * self.cap / (self.cap + 1), 1e-9) - 1


class Ucb1(Bandit):
    """The highest mean + sqrt(2 ln n / pulls) (Auer, Cesa-Bianchi and Fischer, 2002)."""

    def pull(self, turn: int, rng: np.random.Generator) -> Pull:
        pulls = self.hits + self.misses
        if not pulls.all():
            return Pull(arm=int(rng.choice(np.flatnonzero(pulls == 0))))
        return Pull(arm=_best(self.hits / pulls + np.sqrt(2 * math.log(pulls.sum()) / pulls), rng))


class EpsilonGreedy(Bandit):
    """Any arm with probability `epsilon`, and otherwise the best so far."""

    def __init__(self, epsilon: Rate = 0.2) -> None:
        self.epsilon = epsilon

    def pull(self, turn: int, rng: np.random.Generator) -> Pull:
        if rng.random() < self.epsilon:
            return Pull(arm=int(rng.integers(len(self.hits))))
        return Pull(arm=_best((self.hits + 1) / (self.hits + self.misses + 2), rng))


class Exp3(Bandit):
    """Exponential weights on importance-weighted rewards, with a share `gamma` of uniform pulls
    (Auer, Cesa-Bianchi, Freund and Schapire, 2002)."""

    def __init__(self, gamma: Rate = 0.2) -> None:
        self.gamma = gamma

    def start(self, arms: int) -> None:
        self.log_weights = np.zeros(arms)

    def pull(self, turn: int, rng: np.random.Generator) -> Pull:
        weights = np.exp(self.log_weights - self.log_weights.max())
        chances = (1 - self.gamma) * weights / weights.sum() + self.gamma / len(weights)
        return Pull(arm=int(rng.choice(len(chances), p=chances)), chances=chances.tolist())

    def reward(self, pull: Pull, hit: bool) -> None:
        chances = np.array(pull.chances)
        gains = np.zeros(len(chances))
        gains[pull.backers or pull.arm] = hit / chances[pull.arm]
        self.log_weights += self.gamma / len(chances) * self._estimate(gains, chances)

    def _estimate(self, gains: Floats, chances: Floats) -> Floats:
        return gains


class Exp4(Exp3):
    """Exp3 with expert advice: the learners are the experts, and the nodes that they nominate the actions."""

    hears_all = True

    def __init__(self, gamma: Rate = 0.05) -> None:
        super().__init__(gamma)


class Exp4P(Exp4):
    """Exp4 with a confidence bonus for seldom-followed experts (Beygelzimer et al., 2011).

    The least chance of an action, p_min, is `gamma` over the number of arms.
    """

    def __init__(
        self, gamma: Rate = 0.05, delta: Rate = 0.05, horizon: Annotated[int, Field(ge=1)] = 1000
    ) -> None:
        super().__init__(gamma)
        self.delta, self.horizon = delta, horizon

    def _estimate(self, gains: Floats, chances: Floats) -> Floats:
        arms = len(chances)
        bonus = math.sqrt((math.log(arms) - math.log(self.delta)) / (arms * self.horizon))
        return (gains + bonus / chances) / 2


def _best(values: Floats | list[float], rng: np.random.Generator) -> int:
    highest = max(values)
    best = [place for place, value in enumerate(values) if value == highest]
    return best[0] if len(best) == 1 else int(rng.choice(best))
