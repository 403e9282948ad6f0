"""The estimate calls that bring their own data: a request in, its answer out."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import estimation
from estimation.designs import Design, Jackknife, Unfounded, UniformDraws
from estimation.thinning.cramer_rao import VarianceBounds
from estimation.thinning.estimate import MAX_BOUNDED_SIZE, Quantity, SetSizes
from estimation.thinning.planning import RatePlan
from estimation.thinning.tails import SLOW_DECAY, Tail
from harvest.errors import InvalidInput
from harvest.estimates import verdicts, wire
from harvest.estimates.labels import CodedLabels

FEW_SETS = 1000

UNBIASED = "The figures are for an unbiased estimator. The spline gets by with fewer sets on smooth data."


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except estimation.InvalidData as error:
        raise InvalidInput(str(error)) from None


@_refusals()
def set_sizes(request: wire.SetSizeRequest) -> wire.SetSizeEstimate:
    """The distribution of true sizes behind thinned ones."""
    found = _estimate(request, request.method)
    sample, verdict, bounds = found.sample, found.verdict, None
    seen = sample.visible().sets
    if found.is_bounded and not sample.complete:
        theta = found.fit.theta()
        least = estimation.cramer_rao(theta, sample.p, seen, np.arange(1, min(len(theta), 10) + 1))
        bounds = _bounds(least, verdict.tail, sample.p)

    def figure(quantity: Quantity) -> wire.SmoothedEstimate:
        return wire.SmoothedEstimate(estimate=quantity.estimate, **_limits(found, quantity))

    return wire.SetSizeEstimate(
        recoverable=verdict.recoverable,
        threshold=verdict.threshold,
        verdict=str(verdict),
        method="histogram" if sample.p == 1 else request.method,
        p=sample.p,
        observed_sets=seen,
        distribution=[
            wire.SizeBin(
                size_from=first, size_to=after - 1, probability=share.estimate, **_limits(found, share)
            )
            for first, after, share in zip(found.edges, found.edges[1:], found.shares, strict=False)
        ],
        mean=figure(found.mean),
        observed_mean=figure(found.observed_mean),
        unseen_sets=figure(found.unseen_sets),
        contradicted=found.contradicted,
        spikes=list(found.spikes),
        poor_fit=found.poor_fit,
        cramer_rao=bounds,
        plan=_plan(verdict.plan, [UNBIASED]) if verdict.plan else None,
        notes=list(_notes(found)),
    )


@_refusals()
def cramer_rao(request: wire.CramerRaoRequest) -> wire.CramerRaoBounds:
    """The least variance with which a given distribution can be estimated."""
    theta = np.array(request.distribution)
    least = estimation.cramer_rao(
        theta,
        request.p,
        request.observed_sets,
        request.sizes,
        prior_information=request.prior_information,
        prior_information_mean=request.prior_information_mean,
    )
    return _bounds(least, Tail.of_distribution(theta), request.p)


@_refusals()
def plan(request: wire.PlanRequest) -> wire.SamplingPlan:
    """The sampling rate and the number of sets that a wanted error needs."""
    notes = [UNBIASED]
    if request.pilot:
        pilot = _estimate(request.pilot, "spline")
        if pilot.contradicted:
            return _plan(RatePlan(np.array([], int), [], None), [str(pilot.verdict)])
        if not pilot.is_bounded:
            raise InvalidInput(f"pilot: its true sizes pass {MAX_BOUNDED_SIZE:,}, the limit for a plan")
        if not pilot.verdict.recoverable:
            notes.append(
                "The pilot is too thin or too small to pin the distribution down: the plan is rough."
            )
        theta = pilot.fit.theta()
    else:
        theta = np.array(request.distribution)
    planned = estimation.plan(theta, request.error, request.sizes, request.total_sets)
    if planned.best is None:
        notes.append(
            "No p reaches this error with the sets at hand: allow more error, or ask for fewer sizes."
        )
    return _plan(planned, notes)


@_refusals()
def walks(request: wire.WalkRequest) -> wire.WalkEstimate:
    """The distribution of a label, from a random walk that was made elsewhere."""

    visits = request.starts + request.steps
    if len({"label" in visit for visit in visits}) > 1:
        raise InvalidInput("give a label with every start and step, or with none")
    is_start = np.arange(len(visits)) < len(request.starts)
    jumps = np.array([visit.get("jump", False) for visit in visits], bool) & ~is_start
    walk = estimation.Walk.of(
        [visit["degree"] for visit in visits],
        is_start,
        request.jump_weight,
        [visit.get("walker", 0) for visit in visits],
    )
    labels = CodedLabels.of([visit.get("label", visit["degree"]) for visit in visits])
    if len(labels.values) > wire.MAX_LABELS:
        raise InvalidInput(f"there are more than {wire.MAX_LABELS:,} distinct labels: group them")

    def answer(design: Design, method: str, samples: int, doubt: str | None) -> wire.WalkEstimate:
        return wire.WalkEstimate(
            **verdicts.basis(method, samples, doubt or verdicts.too_few(samples)),
            distribution=labels.shares(design),
            mean=labels.mean(design),
        )

    design = Jackknife(walk, request.chosen, labels.classes, mean_degree=request.mean_degree)
    if not request.in_links_hidden:
        if design.contradicted:
            return answer(Unfounded(design), request.chosen, len(visits), verdicts.WRONG_MEAN_DEGREE)
        if jumps.any() and not walk.allows_jumps(int(jumps.sum())):
            return answer(Unfounded(design), request.chosen, len(visits), verdicts.WRONG_JUMP_WEIGHT)
        return answer(design, request.chosen, len(visits), None)
    if not (draws := is_start | jumps).any():
        raise InvalidInput("with in-links hidden only uniform draws count: give starts, or mark the jumps")
    drawn = answer(UniformDraws(draws.astype(int)), "uniform", int(draws.sum()), None)
    drawn.notes.append(verdicts.HIDDEN_IN_LINKS)
    walked = answer(design, request.chosen, len(visits), verdicts.HIDDEN_IN_LINKS)
    drawn.biased_walk = wire.LabelDistribution(**dict(walked))
    return drawn


def _estimate(sample: wire.ThinnedSample, method: wire.Method) -> SetSizes:
    if sample.counts is None:
        sizes, counts = sample.sizes or [], None
    else:
        sizes, counts = list(map(int, sample.counts)), list(sample.counts.values())
    return estimation.estimate_set_sizes(sizes, sample.p, counts, total_sets=sample.total_sets, method=method)


def _limits(found: SetSizes, quantity: Quantity) -> dict[str, Any]:
    limits = {"low": quantity.low, "high": quantity.high, "trust": found.trust(quantity)}
    if quantity.model:
        limits["model_low"], limits["model_high"] = quantity.model
    return limits


def _plan(planned: RatePlan, notes: list[str]) -> wire.SamplingPlan:
    best = planned.best
    return wire.SamplingPlan(
        p=best.p if best else None,
        observed_sets=best.observed_sets if best else None,
        sets=best.sets if best else None,
        sizes=planned.sizes.tolist(),
        options=[wire.PlanOption.model_validate(option, from_attributes=True) for option in planned.options],
        notes=notes,
    )


def _bounds(least: VarianceBounds, tail: Tail, p: float) -> wire.CramerRaoBounds:
    *shares, mean = (
        log if math.isfinite(log) else None
        for log in [*least.log10_variance.tolist(), least.log10_variance_mean]
    )
    return wire.CramerRaoBounds(
        recoverable=p > tail.threshold,
        threshold=tail.threshold,
        verdict=tail.describe(p),
        sizes=least.sizes.tolist(),
        log10_variance=shares,
        log10_variance_mean=mean,
    )


def _notes(found: SetSizes) -> Iterator[str]:
    if not found.verdict.recoverable:
        yield str(found.verdict)
    if found.contradicted:
        return
    if found.poor_fit:
        yield "The counts rejected every smooth fit, so EM finished the estimate."
    if found.spikes:
        yield f"The distribution has a spike at size {', '.join(map(str, found.spikes))}."
    if found.edges[0] == 0 and found.sample.p < 1:
        yield "A set that showed nothing may be truly empty, so the distribution starts at size 0."
    if found.verdict.tail.decay >= SLOW_DECAY and found.sample.sets < FEW_SETS:
        yield "So few sets may have missed a rare, huge one, which would put the mean above its interval."
