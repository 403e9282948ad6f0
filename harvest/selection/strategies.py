"""The names of presets, bandits and learners, and how a strategy is built from them."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar

from pydantic import ValidationError, create_model

from harvest.errors import InvalidInput
from harvest.learners import Estimator, Learner, forest, heuristics, linear, regional
from harvest.selection import bandits
from harvest.wire import Catalogue, Model, Part, Settings, Strategy, explain, validated

Built = TypeVar("Built")

BANDITS: dict[str, Callable[..., bandits.Bandit]] = {
    "d3ts": bandits.D3ts,
    "round_robin": bandits.RoundRobin,
    "thompson": bandits.Thompson,
    "ucb1": bandits.Ucb1,
    "epsilon_greedy": bandits.EpsilonGreedy,
    "exp3": bandits.Exp3,
    "exp4": bandits.Exp4,
    "exp4p": bandits.Exp4P,
}

LEARNERS: dict[str, Callable[..., Learner]] = {
    "mod": heuristics.Mod,
    "active_search": heuristics.ActiveSearch,
    "svr": linear.Svr,
    "random_forest": forest.RandomForest,
    "listnet": linear.ListNet,
    "logistic": linear.Logistic,
    "ewls": linear.Ewls,
    "regional_ewls": regional.RegionalEwls,
    "adaboost": forest.adaboost,
    "bfs": heuristics.BreadthFirst,
    "random": heuristics.Uniform,
}

PRESETS = {
    "default": Strategy.model_validate(
        {
            "learners": [
                {"name": "mod", "hints": 4},
                {"name": "active_search", "hints": 1},
                "svr",
                {"name": "random_forest", "trees": 20},
                "listnet",
                "logistic",
            ]
        }
    ),
    "paper": Strategy.model_validate(
        {
            "learners": [
                "mod",
                "active_search",
                {"name": "svr", "ridge": 1, "prior": 0, "foresight": 0},
                {"name": "random_forest", "shortlist": 1000},
                {"name": "listnet", "ridge": 1, "prior": 0, "foresight": 0},
            ],
            "warmup": 20,
            "features": "paper",
        }
    ),
}


@cache
def _plug_ins() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="harvest.learners")}


class Learners(Mapping[str, Callable[..., Learner]]):
    """The built-in learners, and those that installed packages register. Each is imported on first use."""

    def __getitem__(self, name: str) -> Callable[..., Learner]:
        if name in LEARNERS:
            return LEARNERS[name]
        point = _plug_ins()[name]
        try:
            factory: Callable[..., Learner] = point.load()
            inspect.signature(factory, eval_str=True)
        except (Exception, SystemExit) as error:
            raise InvalidInput(f"the learner {name!r} ({point.value}) fails to load: {error!r}") from error
        return factory

    def __contains__(self, name: object) -> bool:
        return name in LEARNERS or name in _plug_ins()

    def __iter__(self) -> Iterator[str]:
        return iter(LEARNERS | _plug_ins())

    def __len__(self) -> int:
        return len(LEARNERS | _plug_ins())


learners = Learners()


def catalogue() -> Catalogue:
    """What a strategy may name. A plug-in that fails to load is left out."""
    usable = {}
    for name in learners:
        with suppress(InvalidInput):
            usable[name] = _defaults(learners[name])
    return Catalogue(
        presets={name: resolve(name)[0] for name in PRESETS},
        bandits={name: _defaults(factory) for name, factory in BANDITS.items()},
        learners=usable,
    )


def named(objects: Iterable[object]) -> dict[str, Learner]:
    """A caller's own learners, by the names of their classes, with a prime for each repeat."""
    own: dict[str, Learner] = {}
    for learner in objects:
        name = type(learner).__name__
        while name in own or name in learners:
            name += "'"
        own[name] = _adapted(learner)
    return own


def resolve(strategy: object) -> tuple[Strategy, dict[str, Learner]]:
    """The strategy with every parameter spelled out, and the caller's own learners by their new names."""
    own: dict[str, Learner] = {}
    if hasattr(strategy, "fit"):
        strategy = {"learners": [strategy]}
    if isinstance(strategy, Mapping) and isinstance(given := strategy.get("learners"), list | tuple):
        own = named(each for each in given if hasattr(each, "fit"))
        names = iter(own)
        strategy = {**strategy, "learners": [next(names) if hasattr(each, "fit") else each for each in given]}
    plan = validated(Settings, budget=0, strategy=strategy).strategy
    if isinstance(plan, str):
        if plan not in PRESETS and plan not in learners:
            raise InvalidInput(
                f"strategy: {plan!r} is unknown; choose from {', '.join([*PRESETS, *learners])}"
            )
        plan = PRESETS.get(plan) or Strategy(learners=[plan])
    parts = [
        learner
        if isinstance(learner, str) and learner in own
        else _spelled(learner, learners, f"learners[{place}]")
        for place, learner in enumerate(plan.learners)
    ]
    return plan.model_copy(
        update={"bandit": _spelled(plan.bandit, BANDITS, "bandit"), "learners": parts}
    ), own


def arm_names(strategy: Strategy) -> list[str]:
    """The learners' names, numbered from the second use of each."""
    names, uses = [], Counter[str]()
    for learner in strategy.learners:
        name = _part(learner).name
        uses[name] += 1
        names.append(name if uses[name] == 1 else f"{name}#{uses[name]}")
    return names


def build_bandit(strategy: Strategy) -> bandits.Bandit:
    bandit = _build(_part(strategy.bandit), BANDITS)
    bandit.start(len(strategy.learners))
    return bandit


def build_learner(learner: str | Part, own: Mapping[str, Learner]) -> Learner:
    part = _part(learner)
    if part.name in own:
        return own[part.name]
    if part.name not in learners:
        raise InvalidInput(
            f"the learner {part.name!r} is unknown: install its plug-in, or give it to replay in `learners`"
        )
    return _adapted(_build(part, learners))


def _adapted(learner: object) -> Learner:
    if isinstance(learner, type):
        raise InvalidInput(f"strategy: a class is no learner; pass an instance, such as {learner.__name__}()")
    if hasattr(learner, "get_params"):
        if not hasattr(type(learner), "predict"):
            raise InvalidInput(
                f"strategy: {type(learner).__name__} makes no predictions; pass a classifier or a regressor"
            )
        return Estimator(learner)
    if not isinstance(learner, Learner):
        raise InvalidInput("strategy: a learner needs the methods fit and score")
    return learner


def _part(part: str | Part) -> Part:
    return Part(name=part) if isinstance(part, str) else part


def _build(part: Part, factories: Mapping[str, Callable[..., Built]]) -> Built:
    if part.name not in factories:
        raise InvalidInput(f"{part.name!r} is unknown; choose from {', '.join(factories)}")
    return factories[part.name](**part.model_extra or {})


def _defaults(factory: Callable[..., object]) -> dict[str, Any]:
    parameters = inspect.signature(factory).parameters.values()
    return {each.name: each.default for each in parameters if isinstance(each.default, int | float | str)}


@cache
def _parameters(factory: Callable[..., object]) -> type[Model]:
    """A model of the factory's plain parameters, which checks them against their annotations."""
    declared = inspect.signature(factory, eval_str=True).parameters
    fields: dict[str, Any] = {
        name: (
            type(default)
            if declared[name].annotation is inspect.Parameter.empty
            else declared[name].annotation,
            default,
        )
        for name, default in _defaults(factory).items()
    }
    return create_model("Parameters", __base__=Model, **fields)


def _spelled(given: str | Part, factories: Mapping[str, Callable[..., object]], place: str) -> Part:
    part = _part(given)
    if part.name not in factories:
        raise InvalidInput(f"strategy.{place}: {part.name!r} is unknown; choose from {', '.join(factories)}")
    try:
        parameters = _parameters(factories[part.name]).model_validate(part.model_extra)
    except ValidationError as error:
        raise InvalidInput(f"strategy.{place}.{explain(error.errors())}") from None
    return Part(name=part.name, **dict(parameters))
