import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from harvest import AsyncClient, Client, InvalidInput
from harvest.estimates import calls, wire
from tests.estimation.pools import pool, pooled, screen
from tests.estimation.samples import Network, holds, power_law, thinned, visible
from tests.servers import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("estimates") / "harvest.db") as started:
        yield started


@pytest.fixture
def http(server):
    with server.http() as client:
        yield client


def estimate(http, call, **body):
    response = http.post(f"/v1/estimates/{call}", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def test_a_client_can_import_the_types_without_numpy():
    check = "import sys, harvest.estimates.wire; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_the_published_examples_work(http):
    paths = {
        path: item for path, item in http.get("/openapi.json").json()["paths"].items() if "/v1/est" in path
    }
    assert len(paths) == 5
    for path, item in paths.items():
        (example,) = item["post"]["requestBody"]["content"]["application/json"]["schema"]["examples"]
        response = http.post(path, json=example)
        assert response.status_code == 200
        assert not response.json().get("contradicted")


def test_counts_and_sizes_give_the_same_answer(http):
    sizes = visible(thinned(power_law(), 0.25))
    counts = {str(size): int(count) for size, count in enumerate(np.bincount(sizes)) if size}
    answer = estimate(http, "set-sizes", p=0.25, sizes=sizes.tolist())
    assert answer == estimate(http, "set-sizes", p=0.25, counts=counts)
    bins = [(row["size_from"], row["size_to"]) for row in answer["distribution"]]
    assert bins[:12] == [*((size, size) for size in range(1, 11)), (11, 20), (21, 40)]
    assert not answer["recoverable"] and "more sets hardly help" in answer["notes"][0]
    assert answer["cramer_rao"]["log10_variance_mean"] > 50
    assert estimate(http, "set-sizes", p=0.25, counts=counts, method="em")["method"] == "em"
    assert estimate(http, "plan", error=0.1, pilot={"p": 0.25, "counts": counts})["p"] > 0.5


def test_a_contradicted_sample_gets_no_bounds_and_no_plan(http):
    sample = {"p": 0.8, "counts": {"1": 5120, "2": 880, "3": 310}, "total_sets": 6310}
    answer = estimate(http, "set-sizes", **sample)
    assert answer["contradicted"] and not answer["recoverable"] and answer["notes"] == [answer["verdict"]]
    assert answer["plan"] is answer["cramer_rao"] is None
    planned = estimate(http, "plan", error=0.1, pilot=sample)
    assert planned["p"] is None and planned["notes"] == [answer["verdict"]]


def test_a_small_heavy_tailed_sample_comes_with_a_warning():
    for sets, warned in (300, True), (5000, False):
        sizes = visible(thinned(power_law(), 0.9, sets)).tolist()
        notes = calls.set_sizes(wire.SetSizeRequest(p=0.9, sizes=sizes)).notes
        assert any("So few sets" in note for note in notes) == warned


def test_a_variance_of_zero_is_null(http):
    answer = estimate(http, "cramer-rao", distribution=[0.5, 0.5, 0], p=0.5, observed_sets=100)
    assert answer["log10_variance"] == [pytest.approx(np.log10(0.015625))] * 2 + [None]


def test_a_plain_walk_is_unbiased(http):
    network, rng, node, steps = Network(500), np.random.default_rng(0), 0, []
    for _ in range(20_000):
        node = rng.choice(sorted(network.out[node]))
        steps.append({"degree": len(network.out[node])})
    answer = estimate(http, "walks", steps=steps, jump_weight=0)
    linked = network.degrees[network.degrees > 0]
    assert answer["mean"]["low"] < linked.mean() < answer["mean"]["high"] < 1.1 * linked.mean()
    assert answer["distribution"][0]["label"] == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"jump_weight": 1}, None),
        ({"jump_weight": 1, "mean_degree": 3}, None),
        ({"jump_weight": 1, "mean_degree": 9}, "mean_degree"),
        ({"jump_weight": 10}, "jump_weight"),
        ({"jump_weight": 0}, "jump_weight"),
    ],
)
def test_a_walk_is_checked_against_what_is_declared_of_it(options, cause):
    steps = [{"label": -step % 5 - 4, "degree": 3, "jump": step % 4 == 0} for step in range(1000)]
    answer = calls.walks(wire.WalkRequest(steps=steps, **options))
    assert answer.recoverable == (cause is None) and holds(answer.mean, -2)
    assert (cause or "rest on 1,000 visits") in answer.verdict
    assert (answer.distribution[0].high == 1) == bool(cause)


def test_a_walk_without_in_links_rests_on_its_uniform_draws():
    steps = [{"label": "a", "degree": 3, "jump": True}, *[{"label": "b", "degree": 1}] * 9]
    request = wire.WalkRequest(starts=steps[1:2], steps=steps, jump_weight=1, in_links_hidden=True)
    answer = calls.walks(request)
    assert [row.probability for row in answer.distribution] == [0.5, 0.5]
    assert answer.biased_walk.distribution[0].probability > 0.9


@pytest.mark.parametrize(
    ("call", "body", "cause"),
    [
        ("set-sizes", {"p": 0, "sizes": [1]}, "p: "),
        ("set-sizes", {"p": 1.1, "sizes": [1]}, "p: "),
        ("set-sizes", {"p": 0.5, "sizes": [1, -2]}, "sizes[1]"),
        ("set-sizes", {"p": 0.5, "counts": {"1": 2.5}}, "whole number"),
        ("set-sizes", {"p": 0.5, "counts": {"1.5": 2}}, "whole number"),
        ("set-sizes", {"p": 0.5, "counts": {}}, "no data"),
        ("set-sizes", {"p": 0.5}, "either counts or sizes"),
        ("set-sizes", {"p": 0.5, "sizes": [10**9]}, "past the limit"),
        ("cramer-rao", {"p": 0.5, "distribution": [1e308, 1e308], "observed_sets": 1}, "add up to 1"),
        ("plan", {"error": 0.1, "distribution": [0, 1], "sizes": [1]}, "must all occur"),
        ("walks", {"steps": [], "jump_weight": 1}, "no data"),
        ("walks", {"steps": [{"degree": 0}], "jump_weight": 0}, "degree 0"),
        ("walks", {"steps": [{"degree": 1}, {"degree": 1, "label": "a"}], "jump_weight": 0}, "every start"),
    ],
)
def test_bad_input_is_refused_with_its_cause(http, call, body, cause):
    response = http.post(f"/v1/estimates/{call}", json=body)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_too_many_counts_are_refused(http):
    response = http.post("/v1/estimates/set-sizes", json={"p": 1, "counts": dict.fromkeys(range(100_001), 1)})
    assert response.status_code == 413
    assert "100,000" in response.json()["detail"]


def test_other_calls_are_answered_during_a_heavy_estimate(server, http):
    session = http.post("/v1/sessions", json={"budget": 1, "strategy": "bfs"}).json()["id"]
    body = {"distribution": power_law(10_000).tolist(), "p": 0.3, "observed_sets": 10}
    with ThreadPoolExecutor() as pool, server.http() as other:
        heavy, answered = pool.submit(estimate, other, "cramer-rao", **body), 0
        while not heavy.done():
            answered += http.get(f"/v1/sessions/{session}/estimates/prevalence").is_success
    assert len(heavy.result()["log10_variance"]) == 10_000
    assert answered > 10


def test_a_survey_goes_on_after_a_crash(server, http):
    network = Network()
    settings = {"budget": 150, "mode": "survey", "random_nodes": network.draw(200), "random_seed": 1}
    whole, broken = (
        f"/v1/sessions/{http.post('/v1/sessions', json=settings).json()['id']}" for _ in range(2)
    )

    def crawl(path, rounds):
        for _ in range(rounds):
            if not (picks := http.post(f"{path}/next", json={"count": 8}).json()["picks"]):
                return
            reports = [network.fetch(pick["node"]).model_dump() for pick in picks]
            http.post(f"{path}/observations", json={"observations": reports}).raise_for_status()

    crawl(whole, 150)
    crawl(broken, 10)
    server.restart()
    crawl(broken, 150)
    for call in ("degree", "prevalence", "attribute?name=kind&estimator=hybrid"):
        answer = http.get(f"{broken}/estimates/{call}").json()
        assert answer["population"]["samples"] >= 135
        assert answer == http.get(f"{whole}/estimates/{call}").json()
    with Client(server.url) as client:
        remote = client.open(whole.rpartition("/")[2])
        assert holds(remote.estimate_size().nodes, network.size) and remote.info().goal == "balanced"
        assert remote.estimate_prevalence(mean_degree=6, graph_nodes=4000).population.method == "known_mean"
    assert http.get(f"{whole}/estimates/degree?estimator=magic").status_code == 422


def test_both_clients_say_what_is_left_as_a_session_in_memory_does(server):
    candidates, labels = pool(80)
    local = pooled(candidates)

    async def ask(id):
        async with AsyncClient(server.url) as client:
            return await (await client.open(id)).estimate_remaining(recall=0.8, horizon=7)

    with Client(server.url) as client:
        remote = pooled(candidates, client.create)
        for session in (local, remote):
            screen(session, labels, 25)
            for wrong in ({"recall": 95}, {"recall": 0}, {"recall": float("nan")}, {"horizon": 0}):
                with pytest.raises(InvalidInput, match=next(iter(wrong))):
                    session.estimate_remaining(**wrong)
        expected = local.estimate_remaining(recall=0.8, horizon=7)
        assert remote.estimate_remaining(recall=0.8, horizon=7) == expected == asyncio.run(ask(remote.id))
