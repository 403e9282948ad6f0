"""Against values that were computed in exact or 120-digit arithmetic."""

import json
from fractions import Fraction

import numpy as np
import pytest

from estimation import Walk, cramer_rao, walks
from estimation.thinning.model import Sample, inverse_thinning_matrix, thinning_matrix, visibility


@pytest.fixture(scope="module")
def golden(data):
    return json.loads((data / "estimation-golden.json").read_text())


def number(text):
    return float(Fraction(text))


def close(expected):
    return pytest.approx(np.array(expected), rel=1e-9, abs=1e-15)


def test_model_and_bounds(golden):
    for case in golden["thinning"]:
        theta, p, sets = np.array([*map(number, case["theta"])]), number(case["p"]), case["N"]
        size = np.arange(1, len(theta) + 1)
        matrix, inverse = thinning_matrix(len(theta), p), inverse_thinning_matrix(len(theta), p)
        assert theta @ visibility(size, p) == close(case["p_observed"])
        phi = theta * visibility(size, p) * case["eta"]
        assert phi == close(case["phi"])
        assert matrix @ phi == close(case["d"])
        if "B" in case:
            assert matrix == close(case["B"])
            assert inverse == close(case["B_inverse"])
        assert (inverse**2 @ case["d"] - phi**2) / sets == close(case["crlb_phi_constrained"])
        alone = np.array([Sample.of([shown], p).observed_mean().estimate for shown in size])
        assert alone @ case["d"] == close(case["mean_phi"])
        assert (alone - case["mean_phi"]) ** 2 @ case["d"] / sets == close(case["var_mean_phi"])
        bounds = cramer_rao(theta, p, sets)
        assert 10**bounds.log10_variance == close(case["crlb_theta_constrained"])
        assert 10**bounds.log10_variance_mean == close(case["crlb_mean"])


def test_bounds_far_beyond_floating_point(golden):
    for case in golden["thinning_large"]:
        theta = np.arange(1, case["W"] + 1) ** -2.0
        bounds = cramer_rao(theta / theta.sum(), number(case["p"]), case["N"], case["sizes"])
        assert bounds.log10_variance == pytest.approx(case["log10_crlb_theta"], abs=1e-6)
        assert bounds.log10_variance_mean == pytest.approx(case["log10_crlb_mean"], abs=1e-6)


def test_inversion(golden):
    for case in golden["inversion"]:
        p, size = number(case["p"]), np.arange(1, len(case["counts"]) + 1)
        sets = inverse_thinning_matrix(len(size), p) @ case["counts"] / visibility(size, p)
        assert sets.sum() == close(case["sets_inversion"])
        assert sets / sets.sum() == close(case["theta_inversion"])
        mean = Sample.of(size, p, case["counts"]).observed_mean()
        assert mean.estimate == close(case["mean_phi_estimate"])


def test_walk_estimators(golden):
    for case in golden["hybrid"]:
        visits = [
            (case["labels"].index(label), degree, kind == "starts")
            for kind in ("starts", "steps")
            for label, degree, count in case[f"{kind}_label_degree_count"]
            for _ in range(count)
        ]
        labels, degrees, is_start = map(np.array, zip(*visits, strict=True))
        walk = Walk.of(degrees, is_start, number(case["w"]))
        weights = {
            "edge_only": walks.edge_only(walk),
            "pooled": walks.pooled(walk),
            "fixed_point": walks.hybrid(walk, labels, drop=False),
            "closed_form_normalised": walks.hybrid(walk, labels, drop=False, closed_form=True),
            "closed_form_drop_rule_normalised": walks.hybrid(walk, labels, closed_form=True),
        }
        if "known_mean" in case:
            weights["known_mean"] = walks.known_mean(walk, number(case["known_mean_degree"]))
            weights["closed_form_raw"] = walks.known_mean(walk, case["d_hat"] - walk.jump_weight)
        for name, found in weights.items():
            assert np.bincount(labels, found) == close(case[name]), name


def test_moments_of_the_known_mean_estimator(golden):
    for case in golden["hybrid_moments"]:
        theta = np.array([*map(number, case["theta"])])
        degrees, is_start = np.arange(1, 4), np.arange(case["N"] + case["M"]) < case["N"]
        mean_rate = theta @ (case["w"] + degrees)
        stationary = theta * (case["w"] + degrees) / mean_rate
        first, second = np.zeros(3), np.zeros(3)
        for outcome in map(np.array, np.ndindex(*[3] * len(is_start))):
            chance = np.where(is_start, theta[outcome], stationary[outcome]).prod()
            walk = Walk.of(degrees[outcome], is_start, case["w"])
            shares = np.bincount(outcome, walks.known_mean(walk, theta @ degrees), 3)
            first, second = first + chance * shares, second + chance * shares**2
        assert first == close(case["known_mean_expectation"])
        assert second - first**2 == close(case["known_mean_variance"])
