"""How each provider writes a tool, a schema and a call into the prompt, as far as counts show."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from contextlab.context.messages import as_text
from contextlab.context.shapes.base import compact
from contextlab.context.tools import Tool

_DEFINITIONS = ("$defs", "definitions")
_UNIONS = ("anyOf", "oneOf", "allOf")
_ENFORCED = ("additionalProperties", "required", "$schema")
_IN_THE_TYPE = frozenset(
    ("type", "title", "description", "enum", "const", "properties", "items", *_UNIONS, *_ENFORCED)
)
# References can multiply a schema's size without bound, so only this many are followed.
_MAX_REFERENCES = 2000


def inlined(schema: Any) -> Any:
    """With each reference replaced by what it names. One that names itself is followed twice."""
    if not isinstance(schema, dict) or not schema.keys() & _DEFINITIONS:
        return schema
    known = {
        f"#/{key}/{name}": held
        for key in _DEFINITIONS
        if isinstance(schema.get(key), dict)
        for name, held in schema[key].items()
    }
    followed = 0

    def inline(value: Any, path: tuple[str, ...]) -> Any:
        nonlocal followed
        if isinstance(value, list):
            return [inline(item, path) for item in value]
        if not isinstance(value, dict):
            return value
        name = as_text(value.get("$ref"))
        rest = {key: inline(held, path) for key, held in value.items() if key not in _DEFINITIONS}
        is_followed = path.count(name) < 2 and followed < _MAX_REFERENCES
        if not (is_followed and isinstance(known.get(name), dict)):
            return rest
        followed += 1
        del rest["$ref"]
        return inline(known[name], (*path, name)) | rest

    return inline(schema, ())


def typescript(tool: Tool) -> str:
    """OpenAI's models read a function as a type, with its descriptions as comments."""
    schema = inlined(tool.parameters)
    has_arguments = (
        not isinstance(schema, dict) or schema.get("properties") or schema.keys() & _UNIONS
    )
    arguments = f"_: {_type(schema)}" if schema and has_arguments else ""
    about = _comment(tool.description) + _notes(schema)
    return f"{about}type {tool.name} = ({arguments}) => any;\n\n"


def _comment(text: Any, indent: str = "") -> str:
    lines = filter(None, map(str.strip, as_text(text).splitlines()))
    return "".join(f"{indent}// {line}\n" for line in lines)


def _type(schema: Any, indent: str = "") -> str:
    if not isinstance(schema, dict):
        return as_text(schema)
    if "enum" in schema or "const" in schema:
        values = schema.get("enum", [schema.get("const")])
        return " | ".join(map(_literal, values if isinstance(values, list) else [values]))
    for key in _UNIONS:
        if isinstance(schema.get(key), list) and "properties" not in schema:
            return " | ".join(_notes(member) + _type(member, indent) for member in schema[key])
    if isinstance(schema.get("properties"), dict):
        return _object(schema, indent)
    if "items" in schema:
        return f"{_notes(schema['items'])}{_type(schema['items'], indent)}[]"
    kind = schema.get("type", "any")
    return " | ".join(map(as_text, kind if isinstance(kind, list) else [kind]))


def _object(schema: dict[str, Any], indent: str) -> str:
    """On one line, unless a field has a comment."""
    required = schema["required"] if isinstance(schema.get("required"), list) else ()
    properties = schema["properties"]
    notes = [_notes(held, indent) for held in properties.values()]
    fields = [
        f"{name}{'' if name in required else '?'}: {_type(held, ' ')}"
        for name, held in properties.items()
    ]
    if not any(notes):
        return "{ " + ", ".join(fields) + " }"
    lines = (f"{note}{indent}{field},\n" for note, field in zip(notes, fields, strict=True))
    return "{\n" + "".join(lines) + indent + "}"


def _literal(value: Any) -> str:
    return f'"{value}"' if isinstance(value, str) else as_text(value) or "null"


def _notes(schema: Any, indent: str = "") -> str:
    if not isinstance(schema, dict):
        return ""
    headings = (_comment(schema.get(key), indent) for key in ("title", "description"))
    rest = (f"{key}: {_literal(v)}" for key, v in schema.items() if key not in _IN_THE_TYPE)
    return f"{indent}//\n".join(filter(None, headings)) + "".join(map(_comment, rest))


def as_json(tool: Tool) -> str:
    """Claude and the open models read the definition itself."""
    return as_text(
        {"description": tool.description, "name": tool.name, "parameters": tool.parameters}
    )


def words(tool: Tool) -> str:
    """Gemini is charged for a schema's names and words, and at a rate for its `nodes`."""
    return " ".join(filter(None, [tool.name, tool.description, *_leaves(inlined(tool.parameters))]))


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, held in value.items():
            if key == "properties" and isinstance(held, dict):
                yield from map(str, held)
            if key not in (*_ENFORCED, "type") or isinstance(held, dict):
                yield from _leaves(held)
    elif isinstance(value, list):
        for held in value:
            yield from _leaves(held)
    else:
        yield as_text(value)


def nodes(schema: Any) -> int:
    """How many typed values a schema describes. A function without arguments has none."""
    if isinstance(schema, list):
        return sum(map(nodes, schema))
    if not isinstance(schema, dict) or schema.get("properties") == {}:
        return 0
    return isinstance(schema.get("type"), str | list) + sum(map(nodes, schema.values()))


def defined(schema: Any) -> int:
    """How many of those are among its definitions."""
    return sum(nodes(schema.get(key)) for key in _DEFINITIONS) if isinstance(schema, dict) else 0


def objects(schema: Any) -> int:
    """How many objects with fields it describes."""
    if isinstance(schema, list):
        return sum(map(objects, schema))
    if not isinstance(schema, dict):
        return 0
    return bool(schema.get("properties")) + sum(map(objects, schema.values()))


# What a schema has, for each rate in profiles.toml. Gemini 3 sets every string between two markers.
RATED: dict[str, Callable[[Any], int]] = {
    "node": lambda schema: nodes(inlined(schema)),
    "string": lambda schema: sum(1 for _ in _leaves(inlined(schema))),
    "defined": defined,
    "nested": lambda schema: max(objects(inlined(schema)) - 1, 0),
}


def response_format(schema: Tool, is_whole: bool) -> str:
    """OpenAI shows an output schema as JSON. Older models do not see what the sampler enforces."""

    def shown(value: Any, are_names: bool = False) -> Any:
        if isinstance(value, dict):
            return {
                key: shown(held, key == "properties" and not are_names)
                for key, held in value.items()
                if is_whole or are_names or key not in _ENFORCED
            }
        return [shown(held) for held in value] if isinstance(value, list) else value

    return f"## {schema.name}\n\n{_comment(schema.description)}{compact(shown(schema.parameters))}"


def arguments(text: str) -> dict[str, Any] | None:
    """A call's arguments, or None if they are not a JSON object."""
    try:
        value = json.loads(text or "{}")
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def definitions(text: str) -> list[Any]:
    """The tools in a piece that loads some."""
    listed = json.loads(text)
    return listed if isinstance(listed, list) else [listed]
