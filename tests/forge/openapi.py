"""Holds requests and answers against GitHub's OpenAPI description."""

import json
import re
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from openapi_schema_validator import OAS30Validator

FILE = Path(__file__).parents[2] / "target/forge/api.github.com.json"
# GitHub's guides say that any call can get these, and the description lists them for only some.
GENERAL_STATUSES = {304, 401, 403, 429, 500, 502, 503}
BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


@cache
def description():
    return json.loads(FILE.read_text(), object_hook=with_null)


def with_null(schema):
    """GitHub leaves null out of the list of values of a field that it calls nullable."""
    if schema.get("nullable") is True and "enum" in schema:
        schema["enum"].append(None)
    return schema


def resolve(node):
    while "$ref" in node:
        _, *names = node["$ref"].split("/")
        node = description()
        for name in names:
            node = node[name]
    return node


def validate(value, schema):
    OAS30Validator({**schema, "components": description()["components"]}).validate(value)


@cache
def patterns():
    """The most specific paths come first."""
    paths = sorted(description()["paths"], key=lambda path: path.count("{"))
    return [
        (re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", path.replace("-}", "_}"))), path)
        for path in paths
        if path.startswith("/repos/") and not re.search(r"\{\w+-", path)
    ]


def operation(method, path):
    for pattern, name in patterns():
        if (found := pattern.fullmatch(path)) and method.lower() in description()["paths"][name]:
            return description()["paths"][name][method.lower()], found.groupdict()
    raise AssertionError(f"GitHub has no {method} {path}")


def check_request(method, target, body):
    url = urlsplit(target)
    known, values = operation(method, url.path)
    parameters = {parameter["name"]: parameter for parameter in map(resolve, known.get("parameters", []))}
    for name, value in [*values.items(), *parse_qsl(url.query)]:
        assert name in parameters, f"{method} {url.path} has no parameter {name}"
        schema = parameters[name]["schema"]
        validate(int(value) if schema.get("type") == "integer" else value, schema)
    if body is None:
        assert not known.get("requestBody", {}).get("required")
        return
    schema = resolve(known["requestBody"]["content"]["application/json"]["schema"])
    assert set(body) <= set(schema["properties"]), f"{method} {url.path} does not take all of {list(body)}"
    validate(body, schema)


def whole_answer(method, target, status, body):
    """Adds the required fields that the stand-in has left out, and checks the result."""
    known, _ = operation(method, urlsplit(target).path)
    if str(status) not in known["responses"]:
        assert status in GENERAL_STATUSES, f"GitHub does not answer {method} {target} with {status}"
        return body
    content = resolve(known["responses"][str(status)]).get("content")
    if content is None:
        return body
    schema = content["application/json"]["schema"]
    body = fill(body, schema)
    validate(body, schema)
    return body


def fill(value, schema):
    """It also refuses a field that the schema does not have, so the stand-in can invent none."""
    schema = resolve(schema)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return fill_one_of(value, choices)
    if isinstance(value, list):
        return [fill(item, schema["items"]) for item in value]
    if not isinstance(value, dict):
        return value
    properties = schema.get("properties", {})
    assert set(value) <= set(properties), f"{schema.get('title')} has no {set(value) - set(properties)}"
    missing = {name: blank(properties[name]) for name in schema.get("required", []) if name not in value}
    return missing | {name: fill(item, properties[name]) for name, item in value.items()}


def fill_one_of(value, choices):
    for choice in choices:
        try:
            filled = fill(value, choice)
        except AssertionError:
            continue
        if OAS30Validator({**choice, "components": description()["components"]}).is_valid(filled):
            return filled
    raise AssertionError(f"{value} is none of {choices}")


def blank(schema):
    schema = resolve(schema)
    if schema.get("nullable") and "enum" not in schema:
        return None
    if "enum" in schema:
        return schema["enum"][0]
    return BLANKS[schema["type"]] if schema.get("type") in BLANKS else fill({}, schema)
