"""Generated requests, valid and invalid, against the OpenAPI document."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from service.api.app import create_app
from service.api.openapi import EXAMPLES as EXAMPLE_BODIES
from service.limits import Limits
from tests.servers import Server
from tests.service.calls import create, hit, lease, ok, report

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 10))
DOCUMENT = create_app(None, None, Limits()).openapi()
SCHEMA = schemathesis.openapi.from_dict(DOCUMENT)
OPERATIONS = [result.ok() for result in SCHEMA.get_all_operations()]


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("schema") / "harvest.db") as server, server.http() as client:
        yield client


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_answers_stay_within_the_schema(http, operation):
    path = create(http, seeds="ab")
    lease(http, path, 2)
    report(http, path, hit("a", "b", {"node": "c", "text": "a hint"}, attributes={"year": 2009}))
    fixed = {"path_parameters": {"id": path[-32:]}} if "{id}" in operation.path else {}
    cases = [operation.as_strategy(generation_mode=mode, **fixed) for mode in schemathesis.GenerationMode]

    @given(st.one_of(cases))
    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    def answer_fits(case):
        case.call_and_validate(base_url=str(http.base_url), checks=CHECKS, timeout=120)

    answer_fits()
    if fixed and operation.method in ("post", "patch"):  # Whatever was accepted must replay.
        ok(http.post("/v1/sessions/import", content=http.get(f"{path}/export?format=archive").content))


def test_a_generated_client_needs_no_field_that_the_examples_leave_out():
    """As openapi-typescript reads a schema: a field with a `default` is required."""

    def check(value, schema):
        schema = DOCUMENT["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2], schema)
        for item in value if "items" in schema else ():
            check(item, schema["items"])
        for name, field in schema.get("properties", {}).items():
            if name in value:
                check(value[name], field)
            else:
                assert "default" not in field and name not in schema.get("required", ()), name

    for name, example in EXAMPLE_BODIES.items():
        check(example, {"$ref": name})


def test_the_examples_work(http):
    def example(name):
        return DOCUMENT["components"]["schemas"][name]["examples"][0]

    path = "/v1/sessions/" + ok(http.post("/v1/sessions", json=example("Settings")))["id"]
    calls = {"next": "Next", "observations": "Report", "seeds": "Seeds", "labels": "Labels"}
    for call, name in (calls | {"leases/release": "Release", "exclusions": "Nodes"}).items():
        ok(http.post(f"{path}/{call}", json=example(name)))
    assert ok(http.patch(path, json=example("Update")))["spent"] == 1
