"""Each learner against an independent solution of the problem that it claims to solve."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVR

from harvest.features import CONTEXT, PAPER_WIDTH, Feature
from harvest.learners.forest import RandomForest
from harvest.learners.linear import PRIOR, SLACK, Ewls, ListNet, Logistic, Svr
from harvest.learners.regional import RegionalEwls

RIDGE = 5.0
INTERCEPT_RIDGE = 0.1
UNINFORMED = {"ridge": RIDGE, "prior": 0, "foresight": 0}


@pytest.fixture(params=range(3))
def rows(request):
    """Skewed columns on unlike scales, and rare targets: there the losses differ most."""
    rng = np.random.default_rng(request.param)
    features = rng.exponential(rng.uniform(0.2, 3, PAPER_WIDTH), (300, PAPER_WIDTH)).astype(np.float32)
    odds = standardised(features)[:, :3] @ [2, -1.5, 1] - 2
    return features, (rng.random(300) < expit(odds)).astype(np.float32)


def scales(features):
    return features[:, CONTEXT:].std(axis=0, dtype=float) + 0.05


def standardised(features):
    return (features[:, CONTEXT:] - features[:, CONTEXT:].mean(axis=0, dtype=float)) / scales(features)


def check(learner, features, labels, expected):
    """A fit takes a few Newton steps from the last one's weights, so refits close in on the minimum."""
    for fits, tolerance in (1, 0.15), (40, 0.005):
        for _ in range(fits):
            learner.fit(features, labels, np.random.default_rng(0))
        assert np.std(learner.score(features) - expected) < tolerance * np.std(expected)


def test_svr_is_liblinears(rows):
    features, labels = rows
    reference = LinearSVR(
        loss="squared_epsilon_insensitive",
        epsilon=0.1,
        C=1 / (2 * RIDGE),
        intercept_scaling=np.sqrt(RIDGE / INTERCEPT_RIDGE),
        dual=False,
        tol=1e-8,
    ).fit(standardised(features), labels)
    check(
        learner := Svr(**UNINFORMED), features, labels, expected := reference.predict(standardised(features))
    )
    assert learner.score(features) == pytest.approx(expected, abs=1e-3)


def test_listnet_minimises_the_cross_entropy_of_two_softmaxes(rows):
    features, labels = rows
    columns, wanted = standardised(features), softmax(labels.astype(float))

    def loss(weights):
        entropy = -wanted @ log_softmax(columns @ weights)
        return np.exp(labels).sum() * entropy + RIDGE / 2 * weights @ weights

    check(ListNet(**UNINFORMED), features, labels, columns @ minimize(loss, np.zeros(columns.shape[1])).x)


def test_logistic_is_scikit_learns(rows):
    features, labels = rows
    columns = standardised(features)
    reference = LogisticRegression(C=1 / RIDGE, tol=1e-8).fit(columns, labels)
    check(learner := Logistic(**UNINFORMED), features, labels, reference.decision_function(columns))
    assert learner.forecast(features) == pytest.approx(reference.predict_proba(columns)[:, 1], abs=0.01)


def test_the_prior_is_a_gaussian_that_is_slack_along_homophily(rows):
    features, labels = (part[:60] for part in rows)
    columns, mean = standardised(features), PRIOR[CONTEXT:PAPER_WIDTH] * scales(features)
    precision = np.linalg.inv((np.eye(len(mean)) + SLACK * np.outer(mean, mean)) / RIDGE)

    def loss(unknowns):
        weights, intercept = unknowns[:-1], unknowns[-1]
        scores, shift = columns @ weights + intercept, weights - mean
        penalty = shift @ precision @ shift + INTERCEPT_RIDGE * intercept**2
        return np.sum(np.logaddexp(0, scores) - labels * scores) + penalty / 2

    expected = columns @ minimize(loss, np.append(mean, 0)).x[:-1]
    check(Logistic(RIDGE, foresight=0), features, labels, expected)


def forgetful_ridge(features, labels):
    weights = 0.98 ** np.arange(len(labels))[::-1]
    return Ridge(RIDGE).fit(standardised(features), labels, weights).predict(standardised(features))


def test_ewls_is_a_ridge_regression_that_forgets(rows):
    check(Ewls(RIDGE, forgetting=0.98), *rows, forgetful_ridge(*rows))


def test_regional_ewls_is_that_for_each_region(rows):
    features, labels = rows
    features[:, Feature.REGION] = regions = np.arange(len(labels)) % 2
    expected = np.zeros(len(labels))
    for inside in regions == 0, regions == 1:
        expected[inside] = forgetful_ridge(features[inside], labels[inside])
    check(RegionalEwls(RIDGE, forgetting=0.98), features, labels, expected)


def test_the_forest_votes_as_scikit_learns():
    rng = np.random.default_rng(0)
    features = rng.integers(8, size=(1500, CONTEXT + 4)).astype(np.float32)
    first, second, third, _ = features[:, CONTEXT:].T
    labels = (rng.random(1500) < np.where((first > 3) ^ (second > 2), 0.9, third / 20)).astype(np.float32)
    learner = RandomForest(trees=200)
    learner.fit(features[:1000], labels[:1000], rng)
    reference = RandomForestClassifier(200, min_samples_leaf=5, random_state=0)
    expected = reference.fit(features[:1000, CONTEXT:], labels[:1000]).predict_proba(
        features[1000:, CONTEXT:]
    )
    assert np.abs(learner.score(features[1000:]) - expected[:, 1]).mean() < 0.035
