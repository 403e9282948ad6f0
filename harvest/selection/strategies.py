"""The names of presets, bandits and learners, and how a strategy is built from them."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from harvest.errors import InvalidInput
from harvest.learners import Estimator, Learner, forest, heuristics, linear, regional
from harvest.learners.text import TextEstimator, TextModel, TextSvm
from harvest.selection import bandits
from harvest.wire import Catalogue, Part, Settings, Strategy, explain, validated

Built = TypeVar("Built")
Own = dict[str, object]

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
    "default": Strategy(),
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


class Registry(Mapping[str, Callable[..., Any]]):
    """What is built in, and what installed packages register in a group. Each is imported on first use."""

    def __init__(self, group: str, built_in: Mapping[str, Callable[..., Any]]) -> None:
        self._group, self._built_in = group, built_in

    def __getitem__(self, name: str) -> Callable[..., Any]:
        if name in self._built_in:
            return self._built_in[name]
        point = _plug_ins(self._group)[name]
        try:
            factory: Callable[..., Any] = point.load()
            inspect.signature(factory, eval_str=True)
        except (Exception, SystemExit) as error:
            raise InvalidInput(f"the plug-in {name!r} ({point.value}) fails to load: {error!r}") from error
        return factory

    def __contains__(self, name: object) -> bool:
        return name in self._built_in or name in _plug_ins(self._group)

    def __iter__(self) -> Iterator[str]:
        return iter({**self._built_in, **_plug_ins(self._group)})

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def defaults(self) -> dict[str, dict[str, Any]]:
        """The parameters of each. A plug-in that fails to load is left out."""
        usable = {}
        for name in self:
            with suppress(InvalidInput):
                usable[name] = _defaults(self[name])
        return usable


@cache
def _plug_ins(group: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=group)}


learners = Registry("harvest.learners", LEARNERS)
text_models = Registry("harvest.text_models", {"svm": TextSvm})


def catalogue() -> Catalogue:
    """What a strategy may name."""
    return Catalogue(
        presets={name: resolve(name)[0] for name in PRESETS},
        bandits={name: _defaults(factory) for name, factory in BANDITS.items()},
        learners=learners.defaults(),
        text_models=text_models.defaults(),
    )


def named(objects: Iterable[object]) -> Own:
    """A caller's own learners and text model, by the names of their classes, with a prime for each repeat."""
    own: Own = {}
    for each in objects:
        name = type(each).__name__
        while name in own or name in learners or name in text_models:
            name += "'"
        own[name] = each
    return own


def resolve(strategy: object) -> tuple[Strategy, Own]:
    """The strategy with every parameter spelled out, and the caller's own objects by their new names."""
    own: Own = {}
    if hasattr(strategy, "fit"):
        strategy = {"learners": [strategy]}
    if isinstance(strategy, Mapping) and isinstance(
        given := strategy.get("learners", Strategy().learners), list | tuple
    ):
        parts = [*given, strategy.get("text_model", "svm")]
        own = named(each for each in parts if hasattr(each, "fit"))
        names = iter(own)
        *arms, text_model = (next(names) if hasattr(each, "fit") else each for each in parts)
        strategy = {**strategy, "learners": arms, "text_model": text_model}
    plan = validated(Settings, budget=0, strategy=strategy).strategy
    if isinstance(plan, str):
        if plan not in PRESETS and plan not in learners:
            raise InvalidInput(
                f"strategy: {plan!r} is unknown; choose from {', '.join([*PRESETS, *learners])}"
            )
        plan = PRESETS.get(plan) or Strategy(learners=[plan])

    def spelled(given: str | Part, factories: Mapping[str, Callable[..., Any]], place: str) -> str | Part:
        return given if isinstance(given, str) and given in own else _spelled(given, factories, place)

    resolved = {
        "explore": plan.learners == Strategy().learners if plan.explore is None else plan.explore,
        "bandit": _spelled(plan.bandit, BANDITS, "bandit"),
        "learners": [
            spelled(each, learners, f"learners[{place}]") for place, each in enumerate(plan.learners)
        ],
        "text_model": spelled(plan.text_model, text_models, "text_model"),
    }
    return plan.model_copy(update=resolved), own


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


def build_learner(learner: str | Part, own: Own) -> Learner:
    built = _own_or_built(learner, own, learners)
    adapted: Learner = Estimator(built) if hasattr(built, "get_params") else built
    return adapted


def build_text_model(model: str | Part, own: Own) -> TextModel:
    built = _own_or_built(model, own, text_models)
    adapted: TextModel = TextEstimator(built) if hasattr(built, "get_params") else built
    return adapted


def _own_or_built(given: str | Part, own: Own, registry: Registry) -> Any:
    part = _part(given)
    if part.name not in own and part.name not in registry:
        raise InvalidInput(
            f"{part.name!r} is unknown: install its plug-in, or give it to replay in `learners`"
        )
    built = own[part.name] if part.name in own else _build(part, registry)
    if isinstance(built, type):
        raise InvalidInput(f"strategy: a class is no learner; pass an instance, such as {built.__name__}()")
    if hasattr(built, "get_params") and not hasattr(type(built), "predict"):
        raise InvalidInput(
            f"strategy: {type(built).__name__} makes no predictions; pass a classifier or a regressor"
        )
    if not (hasattr(built, "get_params") or isinstance(built, Learner)):
        raise InvalidInput("strategy: a learner needs the methods fit and score")
    return built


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
def _parameters(factory: Callable[..., object]) -> type[BaseModel]:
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
    return create_model("Parameters", __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)


def _spelled(given: str | Part, factories: Mapping[str, Callable[..., object]], place: str) -> Part:
    part = _part(given)
    if part.name not in factories:
        raise InvalidInput(f"strategy.{place}: {part.name!r} is unknown; choose from {', '.join(factories)}")
    try:
        parameters = _parameters(factories[part.name]).model_validate(part.model_extra)
    except ValidationError as error:
        raise InvalidInput(f"strategy.{place}.{explain(error.errors())}") from None
    return Part(name=part.name, **dict(parameters))
