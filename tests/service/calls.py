"""Short ways to say the commonest calls."""

import base64
import random


def ok(response):
    assert response.is_success, response.text
    return response.json()


def refusal(response, status):
    """The `detail` of a problem with this status."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    assert ("retry-after" in response.headers) == (status in (429, 503))
    return response.json()["detail"]


def create(http, budget=100, seeds=("a",), **settings):
    """A new session's path."""
    response = http.post("/v1/sessions", json={"budget": budget, "seeds": list(seeds), **settings})
    assert response.status_code == 201, response.text
    return f"/v1/sessions/{response.json()['id']}"


def lease(http, path, count=1):
    return [pick["node"] for pick in ok(http.post(f"{path}/next", json={"count": count}))["picks"]]


def report(http, path, *observations):
    receipt = ok(http.post(f"{path}/observations", json={"observations": observations}))
    return [result["status"] for result in receipt["results"]]


def hit(node, *neighbors, **fields):
    return {"node": node, "target": True, "neighbors": neighbors, **fields}


def key(text):
    return {"Idempotency-Key": text}


def metric(http, name):
    lines = http.get("/metrics").text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(f"{name} "))


def noise(size, seed=0):
    """Text that compresses hardly at all."""
    return base64.b85encode(random.Random(seed).randbytes(size)).decode()[:size]
