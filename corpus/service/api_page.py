"""The service's OpenAPI description as a page that needs no network."""

from typing import Any

from corpus.reports.page import Block, Paragraph, Section, Table, render_page
from corpus.service.service_limits import BATCH_TEXTS, TEXT_CHARACTERS, Limits


def api_page(description: dict[str, Any], limits: Limits, has_key: bool) -> str:
    """The page for an OpenAPI description."""
    operations = [
        (f"{method.upper()} {path}", operation)
        for path, methods in description["paths"].items()
        for method, operation in methods.items()
    ]
    key = "Send the key with each POST, in the header Authorization: Bearer KEY."
    use: list[Block] = [
        Paragraph(
            "No text is logged or stored. The OpenAPI description, for clients and tools, is at /openapi.json."
        ),
        Paragraph(key if has_key else "The service has no key, so it answers only this machine."),
        Paragraph(
            f"A request may have {limits.megabytes:g} MB and {BATCH_TEXTS} texts of {TEXT_CHARACTERS:,} characters, "
            f"and may take {limits.seconds:g} seconds. {limits.concurrency} requests are in hand at once."
        ),
    ]
    endpoints = Table(
        "", ["Endpoint", "Does", "Body", "Query", "Answer"], [_endpoint(*entry) for entry in operations]
    )
    responses = {status: about for _, one in operations for status, about in one["responses"].items()}
    refusals = [[status, responses[status]["description"]] for status in sorted(responses) if status != "200"]
    schemas = description["components"]["schemas"]
    sections = [
        Section("Use", use),
        Section("Endpoints", [endpoints]),
        Section("Refusals", [Table("", ["Status", "Why"], refusals)]),
        Section("Schemas", [_fields(name, schema) for name, schema in schemas.items()]),
    ]
    return render_page(
        "Detecting and tracing", f"provenance-corpus {description['info']['version']}", sections
    )


def _endpoint(name: str, operation: dict[str, Any]) -> list[str]:
    bodies = operation.get("requestBody", {}).get("content", {})
    body = ", ".join(f"{_type(content['schema'])}, as {media}" for media, content in bodies.items())
    query = "; ".join(f"{one['name']}: {_type(one['schema'])}" for one in operation.get("parameters", ()))
    answer = _type(operation["responses"]["200"]["content"]["application/json"]["schema"])
    return [name, operation["description"], body, query, answer]


def _fields(name: str, schema: dict[str, Any]) -> Table:
    return Table(
        name, ["Field", "Type"], [[field, _type(about)] for field, about in schema["properties"].items()]
    )


def _type(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if "enum" in schema:
        return " or ".join(schema["enum"])
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    if "properties" in schema:
        return ", ".join(schema["properties"])
    return str(schema["type"])
