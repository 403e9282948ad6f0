"""One set of checks over every learner, and the ways to add one."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from harvest import Client, InvalidInput, Learner, Session
from harvest.features import WIDTH, Feature
from harvest.learners import Estimator, Heuristic
from harvest.selection.strategies import LEARNERS
from harvest.simulation import replay
from tests.engine.campaigns import advance, picked, star
from tests.servers import Server

FACTORIES = LEARNERS | {
    "classifier": lambda: Estimator(DecisionTreeClassifier(min_samples_leaf=10)),
    "pipeline": lambda: Estimator(make_pipeline(StandardScaler(copy=False), Ridge())),
}
BASELINES = {"bfs", "random"}
every_learner = pytest.mark.parametrize("name", FACTORIES)


def examples(seed, count=300):
    """Noise, but for two columns that are higher on targets."""
    rng = np.random.default_rng(seed)
    features, labels = rng.random((count, WIDTH), np.float32), (rng.random(count) < 0.3).astype(np.float32)
    features[:, [Feature.TARGETS, Feature.SOFT_LABEL]] += labels[:, None]
    features[:, Feature.REGION] = rng.integers(3, size=count)
    return features, labels


def fitted(name, features, labels):
    learner = FACTORIES[name]()
    learner.fit(features, labels, np.random.default_rng(0))
    return learner


@every_learner
def test_it_scores_each_row_alone_and_repeatably(name):
    (features, labels), (rows, _) = examples(0), examples(1)
    learner = fitted(name, features, labels)
    scores = learner.score(rows)
    assert isinstance(learner, Learner) and scores.shape == (len(rows),) and np.isfinite(scores).all()
    assert learner.score(rows[7:8]) == pytest.approx(scores[7], abs=1e-5)
    assert np.array_equal(fitted(name, features, labels).score(rows), scores)
    assert np.array_equal(features, examples(0)[0]) and np.array_equal(rows, examples(1)[0])


@every_learner
def test_it_copes_with_two_identical_rows(name):
    learner = fitted(name, np.ones((2, WIDTH), np.float32), np.float32([0, 1]))
    assert np.isfinite(learner.score(examples(0)[0])).all()


@pytest.mark.parametrize("name", sorted(FACTORIES.keys() - BASELINES))
def test_it_ranks_targets_first(name):
    rows, labels = examples(1)
    scores = fitted(name, *examples(0)).score(rows)
    assert labels[np.argsort(-scores)[:50]].mean() > 0.9


@pytest.mark.parametrize("name", ["logistic", "svr", "listnet"])
def test_a_few_examples_overturn_the_prior_where_unlike_nodes_are_linked(name):
    labels, features = np.float32([0, 1] * 10), np.zeros((20, WIDTH), np.float32)
    features[:, Feature.TARGETS], features[:, Feature.OTHERS] = 1 - labels, labels
    assert FACTORIES[name]().score(features[:2]).argmax() == 0
    assert fitted(name, features, labels).score(features[:2]).argmax() == 1


@every_learner
def test_it_drives_a_campaign(name, network):
    start = network.draw_starts(1)
    run = replay(network, {"learners": [FACTORIES[name]()]}, 80, start)
    assert len(set(run.nodes)) == 80 and not run.failures
    assert name in BASELINES or run.found > replay(network, "bfs", 80, start).found


def test_a_bare_estimator_is_a_strategy(network):
    session = Session(60, network.draw_starts(1), strategy=Ridge(), random_seed=0)
    assert advance(session, network.fetch, 60)[-1].learner == "Ridge"


class Broken:
    def __init__(self, how):
        self.how = how

    def fit(self, features, labels, rng):
        if self.how == "fit":
            raise RuntimeError("no fit today")

    def score(self, features):
        return {"nan": np.full(len(features), np.nan), "shape": np.zeros((len(features), 2))}[self.how]


@pytest.mark.parametrize(
    ("how", "error"),
    [("fit", "no fit today"), ("score", "KeyError"), ("nan", "finite"), ("shape", "each row")],
)
def test_mod_picks_for_a_learner_that_fails(network, how, error):
    session = Session(60, network.draw_starts(1), strategy=Broken(how), random_seed=0)
    picks = advance(session, network.fetch, 60)
    broken = session.info().learners[0]
    assert len(picks) == 60 and {pick.learner for pick in picks} == {"seed", "mod"}
    assert broken.failures > 0 and error in broken.error
    assert session.frontier().items


@pytest.mark.parametrize("bandit", ["d3ts", "ucb1"])
def test_a_failing_learner_does_not_starve_the_others(bandit):
    def fetch(node):
        return {"node": node, "target": rng.random() < 0.1, "neighbors": [f"{node}l", f"{node}r"]}

    rng, strategy = np.random.default_rng(0), {"bandit": bandit, "learners": [Broken("fit"), "logistic"]}
    picks = advance(Session(1000, ["root"], strategy=strategy, random_seed=0), fetch, 1000)
    assert np.mean([pick.learner == "logistic" for pick in picks[100:]]) > 0.25


class Interrupted(Heuristic):
    now = False

    def score(self, features):
        if self.now:
            raise KeyboardInterrupt
        return features[:, Feature.ORDER]


def test_no_node_is_lost_to_ctrl_c_in_a_learner():
    learner = Interrupted()
    session = star(["a", "b"], strategy=learner)
    session.add_seeds(["seed"])
    learner.now = True
    with pytest.raises(KeyboardInterrupt):
        session.next(3)
    learner.now = False
    assert session.info().frontier == 3
    assert picked(session, 3) == ["seed", "b", "a"]


@pytest.mark.parametrize("strategy", ["default", "paper", "random_forest"])
@pytest.mark.parametrize("label", [True, False])
def test_picks_go_on_while_all_labels_are_alike(network, strategy, label):
    session = Session(60, network.draw_starts(1), strategy=strategy)
    picks = advance(session, lambda node: network.fetch(node).model_copy(update={"target": label}), 60)
    assert len(picks) == 60 and not any(learner.failures for learner in session.info().learners)


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ("best", "'best' is unknown; choose from default, paper, mod"),
        ({"learners": []}, "strategy.learners"),
        (Ridge, r"pass an instance, such as Ridge\(\)"),
        (StandardScaler(), "StandardScaler makes no predictions"),
        ({"bandit": "greedy", "learners": ["mod"]}, "strategy.bandit: 'greedy' is unknown"),
        ({"learners": ["mod", {"name": "svr", "ridge": -1}]}, r"strategy.learners\[1\].ridge"),
        ({"learners": [{"name": "mod", "depth": 2}]}, r"strategy.learners\[0\].depth"),
    ],
)
def test_a_bad_strategy_is_explained(strategy, message):
    with pytest.raises(InvalidInput, match=message):
        Session(10, strategy=strategy)


PLUGIN = """
from harvest.features import Feature
from harvest.learners import Heuristic

class Newest(Heuristic):
    def __init__(self, sign: int = 1):
        self.sign = sign

    def score(self, features):
        return self.sign * features[:, Feature.ORDER]
"""


def test_the_service_takes_the_learners_that_packages_register(tmp_path, monkeypatch):
    (tmp_path / "newest.py").write_text(PLUGIN)
    (metadata := tmp_path / "newest-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: newest\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[harvest.learners]\nnewest = newest:Newest\nbroken = missing:Learner\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Server(tmp_path / "harvest.db") as server, Client(server.url) as client:
        for learner, expected in (("newest", "c"), ({"name": "newest", "sign": -1}, "a")):
            session = client.create(5, strategy={"learners": [learner]})
            session.observe({"node": "hub", "target": True, "neighbors": ["a", "b", "c"]})
            assert session.next().picks[0].node == expected
        with pytest.raises(InvalidInput, match="unknown"):
            client.create(5, strategy="newest:Newest")

        # One that fails to load stops only the sessions that name it.
        assert picked(client.create(5, ["a"], encoder=None)) == ["a"]
        assert client.strategies().learners.keys() - LEARNERS.keys() == {"newest"}
        with pytest.raises(InvalidInput, match=r"'broken' \(missing:Learner\) fails to load"):
            client.create(5, strategy="broken")


def test_a_replay_takes_the_users_own_learners(network):
    log, strategy = [], {"bandit": "round_robin", "learners": [Ridge(), "mod", Ridge(alpha=9)]}
    session = Session(60, network.draw_starts(1), strategy=strategy, random_seed=0, journal=log.append)
    advance(session, network.fetch, 40)
    with pytest.raises(InvalidInput, match="give it to replay"):
        Session.replay(log)
    copy = Session.replay(log, learners=[Ridge(), Ridge(alpha=9)], id=session.id)
    assert copy.info() == session.info()
    assert {"Ridge", "Ridge'"} <= {pick.learner for pick in advance(copy, network.fetch, 20)}
