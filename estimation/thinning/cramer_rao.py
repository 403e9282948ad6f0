"""Cramér-Rao bounds: the least variance that any unbiased estimator can have.

They pass 1e308 with ease, so everything here is a logarithm. A bound of zero is minus infinity.
"""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy.special import gammaln, logsumexp

from estimation.arrays import Floats, Ints, non_negative, whole
from estimation.errors import InvalidData
from estimation.thinning.model import as_distribution, check_rate, visibility

MAX_LENGTH = 10**6
MAX_TERMS = 10**8
"""Each bound is a sum over the whole distribution. This limits sizes times length."""


@dataclass(frozen=True)
class VarianceBounds:
    sizes: Ints
    log10_variance: Floats
    log10_variance_mean: float


def cramer_rao(
    theta: ArrayLike,
    p: float,
    observed_sets: float,
    sizes: ArrayLike | None = None,
    *,
    prior_information: float = 0,
    prior_information_mean: float = 0,
) -> VarianceBounds:
    """Bounds for the share of each of `sizes` (by default all), and for the mean size (eqs. 12 and 14).

    A prior with the given Fisher information about a share, or about the mean, makes the bound that of
    van Trees (section VI-C), which holds for Bayesian estimators.
    """
    check_rate(p)
    theta = as_distribution(theta)
    non_negative([prior_information, prior_information_mean], "the prior information")
    if not 0 < observed_sets < np.inf:
        raise InvalidData(f"observed_sets must be positive, not {observed_sets}")
    if len(theta) > MAX_LENGTH:
        raise InvalidData(f"the distribution has {len(theta):,} sizes, past the limit of {MAX_LENGTH:,}")
    wanted = np.arange(1, len(theta) + 1) if sizes is None else whole(sizes, "sizes")
    if ((wanted < 1) | (wanted > len(theta))).any():
        raise InvalidData(f"sizes must lie within the distribution, from 1 to {len(theta):,}")
    if len(wanted) * len(theta) > MAX_TERMS:
        raise InvalidData(
            f"a distribution of {len(theta):,} sizes gets at most {MAX_TERMS // len(theta):,} bounds "
            "at a time; list those that you want in sizes"
        )
    with np.errstate(divide="ignore"):
        shares, mean = _unthinned(theta, wanted) if p == 1 else _thinned(theta, p, wanted)

        def log10_bound(log_variance: Floats | float, information: float) -> Floats:
            return np.asarray(
                -np.logaddexp(np.log(observed_sets) - log_variance, np.log(information)) / np.log(10)
            )

        return VarianceBounds(
            wanted, log10_bound(shares, prior_information), float(log10_bound(mean, prior_information_mean))
        )


def _unthinned(theta: Floats, wanted: Ints) -> tuple[Floats, float]:
    size = np.arange(1, len(theta) + 1)
    return np.log(theta * (1 - theta))[wanted - 1], float(np.log(theta @ (size - theta @ size) ** 2))


def _thinned(theta: Floats, p: float, wanted: Ints) -> tuple[Floats, float]:
    """The bounds' natural logarithms for one observed set, with r = q / p and eta sets for each one seen."""
    size = np.arange(1, len(theta) + 1)
    log_q, odds, mean = np.log1p(-p), (1 - p) / p, theta @ size
    log_theta, log_eta = np.log(theta), -np.log(theta @ visibility(size, p))
    tilted = log_theta + size * np.log(odds)
    # G = 1 + eta sum theta_j (q^j + r^j). The sum over r^j is what explodes below the threshold.
    log_g = np.logaddexp(0, log_eta + logsumexp(np.r_[log_theta + size * log_q, tilted]))

    plain, weighted = _tail_sums(tilted, gammaln(np.arange(len(theta) + 1) + 1), wanted, p)
    log_share = log_theta[wanted - 1]
    shares = _signed_sum(
        (1, log_eta - wanted * log_q + weighted),
        (1, 2 * log_share + log_g),
        (-1, np.log(2) + log_eta + 2 * log_share),
        ((-1.0) ** wanted, np.log(2) + log_eta + log_share + plain),
    )
    of_mean = _signed_sum(
        (1, log_eta + np.log(theta @ size**2 + odds * mean)),
        (1, 2 * np.log(mean) + log_g),
        (-1, log_eta + np.log(2 * mean * (mean + odds * theta[0]))),
    )
    return shares - 2 * log_eta, float(of_mean - 2 * log_eta)


def _signed_sum(*terms: tuple[Floats | int, Floats | float]) -> Floats:
    """The logarithm of a sum of signs times exponentials. What is left of full cancellation counts as 0."""
    top = np.array([log for _, log in terms]).max(axis=0, initial=-1e300)
    total = sum(sign * np.exp(log - top) for sign, log in terms)
    return np.asarray(top + np.log(np.where(total > 1e-13, total, 0)))


@njit(nogil=True)  # type: ignore[untyped-decorator]
def _tail_sums(tilted: Floats, log_factorial: Floats, wanted: Ints, p: float) -> Floats:
    """For each size i, ln sum_j T_j and ln sum_j T_j S(j - i), where T_j = theta_j C(j, i) r^j.

    S(0) = 1 and (n + 1) S(n + 1) = ((1 + p) n + 1 + i q) S(n) - p n S(n - 1), run as a ratio.
    """
    sums = np.full((2, len(wanted)), -np.inf)
    for place, size in enumerate(wanted):
        log_s, ratio = 0.0, 1.0
        for n in range(len(tilted) - size + 1):
            term = tilted[size + n - 1] + log_factorial[size + n] - log_factorial[size] - log_factorial[n]
            for row, log in enumerate((term, term + log_s)):
                if log > sums[row, place] - 50:
                    sums[row, place] = np.logaddexp(sums[row, place], log)
            ratio = ((1 + p) * n + 1 + size * (1 - p) - p * n / ratio) / (n + 1)
            log_s += math.log(ratio)
    return sums


with suppress(RuntimeError):  # No folder is writable, so each process compiles it anew.
    _tail_sums.enable_caching()
