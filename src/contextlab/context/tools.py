"""Tool definitions, however a format wraps them."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from contextlab.context.messages import Message, as_dict, as_text

_SCHEMA_KEYS = (
    "parameters",
    "input_schema",
    "inputSchema",
    "parametersJsonSchema",
    "parameters_json_schema",
    "args_schema",
)
# What else a definition may show the model: examples, a grammar, or the shape of its result.
_SHOWN_KEYS = ("input_examples", "format", "response", "responseJsonSchema", "response_json_schema")
_DECLARATIONS = ("functionDeclarations", "function_declarations")


class Tool(NamedTuple):
    name: str
    description: str = ""
    parameters: Any = None
    built_in: bool = False  # The provider holds the definition, and `name` is its type.
    deferred: bool = False  # It is loaded only when a search finds it.
    as_in_chat: bool = False  # It is not written as OpenAI's Responses API wants it.


def function_of(tool: Any) -> Message:
    """A function's name, description and parameters."""
    function = _unwrapped(as_dict(tool, "tool"))
    schema: Any = next((function[key] for key in _SCHEMA_KEYS if function.get(key)), {})
    if hasattr(schema, "model_json_schema"):
        schema = schema.model_json_schema()
    return {
        "name": as_text(function.get("name")),
        "description": as_text(function.get("description")),
        "parameters": schema,
    }


def unpacked(tools: Iterable[Any]) -> Iterator[Tool]:
    """Each tool alone, out of its namespace or its list of declarations."""
    for given in tools:
        tool = as_dict(given, "tool")
        kind = tool.get("type")
        if kind == "namespace":
            yield _function(tool)
            for inner in map(_function, _listed(tool.get("tools"))):
                # Of a namespace's deferred tools, the model is not even told what they do.
                yield inner._replace(name="", description="") if inner.deferred else inner
        elif kind not in (None, "function", "custom"):
            yield Tool(as_text(kind), built_in=True)
        elif kind or {"name", "function"} & tool.keys():
            yield _function(tool)
        else:
            for key, held in tool.items():
                if key in _DECLARATIONS:
                    yield from map(_function, _listed(held))
                elif held is not None:
                    yield Tool(str(key), built_in=True)


def _listed(held: Any) -> list[Message]:
    return [as_dict(tool, "tool") for tool in (held if isinstance(held, list) else [held]) if tool]


def _unwrapped(tool: Message) -> Message:
    return as_dict(tool.get("function") or tool.get("custom") or tool, "tool")


def _function(tool: Message) -> Tool:
    name, description, parameters = function_of(tool).values()
    function = _unwrapped(tool)
    shown = [as_text(function[key]) for key in _SHOWN_KEYS if function.get(key)]
    return Tool(
        name,
        "\n".join(filter(None, [description, *shown])),
        parameters,
        deferred=bool(tool.get("defer_loading")),
        as_in_chat=function is not tool or "type" not in tool,
    )
