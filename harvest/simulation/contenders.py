"""The strategies that a comparison sets against each other."""

import itertools
import json

from harvest.errors import InvalidInput
from harvest.selection.strategies import BANDITS, PRESETS, arm_names, resolve
from harvest.wire import Strategy

MAX_COMBINED = 8


def parse_strategy(text: str) -> Strategy:
    """A preset or learner; `BANDIT:LEARNER+LEARNER`; a bandit, for the default's learners; or JSON."""
    strategy: object = text
    if text.lstrip().startswith("{"):
        try:
            strategy = json.loads(text)
        except json.JSONDecodeError as error:
            raise InvalidInput(f"strategy: this is not JSON: {error}") from None
    elif text in BANDITS:
        strategy = PRESETS["default"].model_copy(update={"bandit": text})
    elif ":" in text or "+" in text:
        bandit, _, learners = text.rpartition(":")
        strategy = {"bandit": bandit or "d3ts", "learners": learners.split("+")}
    return resolve(strategy)[0]


def combinations(strategy: object) -> dict[str, Strategy]:
    """The strategy with each non-empty subset of its learners, named by them. The whole set comes first."""
    whole, own = resolve(strategy)
    if own:
        raise InvalidInput("combinations takes learners by their registered names")
    learners = dict(zip(arm_names(whole), whole.learners, strict=True))
    if len(learners) > MAX_COMBINED:
        raise InvalidInput(
            f"{len(learners)} learners have too many combinations: give {MAX_COMBINED} at most"
        )
    return {
        "+".join(subset): whole.model_copy(update={"learners": [learners[name] for name in subset]})
        for size in range(len(learners), 0, -1)
        for subset in itertools.combinations(learners, size)
    }
