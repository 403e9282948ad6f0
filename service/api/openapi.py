"""What the OpenAPI document says beyond the routes' own types: errors, the token, keys and examples."""

import json
import re
from typing import Any

from service.api.access import MAX_KEY_LENGTH
from service.api.gate import PRIVATE
from service.api.problems import MEDIA_TYPE, Problem

EXAMPLES: dict[str, Any] = {
    "Settings": {"name": "gaussian-processes", "budget": 500, "seeds": ["W42"]},
    "Update": {"budget": 1000},
    "Next": {"count": 8},
    "Report": {
        "observations": [
            {
                "node": "W42",
                "target": True,
                "text": "Sparse Gaussian processes",
                "attributes": {"year": 2009, "tags": ["gp", "mcmc"]},
                "neighbors": ["W7", {"node": "W9", "text": "Kernels for regression"}],
            }
        ],
        "next": 1,
    },
    "Seeds": {"seeds": ["W100"]},
    "Nodes": {"nodes": ["W7"]},
    "Release": {"nodes": ["W7"], "retry_after": 60},
    "Labels": {"labels": [{"node": "W42", "target": False}]},
    "Pick": {"node": "W9", "learner": "mod", "score": 1, "via": "W42", "expires_at": "2027-01-04T09:05:00Z"},
    "Result": {"node": "W42", "status": "recorded"},
    "Problem": {
        "type": "about:blank",
        "title": "Unprocessable Entity",
        "status": 422,
        "detail": "observations[3].target: Input should be a valid boolean",
    },
}
KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A repeat with the same key gets the first answer, and changes nothing.",
    "schema": {"type": "string", "maxLength": MAX_KEY_LENGTH},
}
PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
ERRORS = {
    "422": {"description": "The input is invalid, and nothing changed.", "content": PROBLEM},
    "4XX": {"description": "The call was refused, and nothing changed.", "content": PROBLEM},
    "503": {"description": "The server is overloaded, or its database is unavailable.", "content": PROBLEM},
}


def complete(document: dict[str, Any]) -> dict[str, Any]:
    components = document["components"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schemas = components["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    schemas["Problem"] = Problem.model_json_schema()
    bodies = [
        operation.get("requestBody") for path in document["paths"].values() for operation in path.values()
    ]
    for name in _referred_to(bodies, schemas):
        for field in schemas[name].get("properties", {}).values():
            # Generators of clients take a field that has a `default` to be always there, and so required.
            if "default" in field:
                default = f"The default is `{json.dumps(field.pop('default'))}`."
                field["description"] = f"{field.get('description', '')} {default}".lstrip()
    for name, example in EXAMPLES.items():
        schemas[name]["examples"] = [example]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["responses"].update(ERRORS)
            if path.startswith(PRIVATE):
                operation["security"] = [{"token": []}, {}]
            if method == "post" and path.startswith("/v1/sessions"):
                operation.setdefault("parameters", []).append(KEY)
    return document


def _referred_to(part: object, schemas: dict[str, Any]) -> set[str]:
    """The names of the schemas that a part of the document uses, however indirectly."""
    names: set[str] = set()
    while new := set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(part))) - names:
        names |= new
        part = [schemas[name] for name in new]
    return names
