"""What a request's body asks for, beside its messages and tools, that changes its count."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from contextlab.context.messages import Message, as_dict, as_text
from contextlab.context.tools import Tool

_HELD_BY_THE_SERVER = {
    "previous_response_id": "the earlier turns behind previous_response_id",
    "conversation": "the earlier turns of the stored conversation",
    "thread": "the earlier turns of the stored thread",
    "prompt": "the stored prompt",
    "cached_content": "the cached content",
    "mcp_servers": "the tools of the MCP servers",
    "web_search_options": "the results of the web search",
    "data_sources": "what is retrieved from the data sources",
    "context": "the earlier turns in context",
}
# Keys that are read here or by the loader, and keys that do not reach the model.
_READ = (
    "model messages input contents system instructions system_instruction system_prompt tools "
    "functions tool_choice function_call tool_config response_format text output_config "
    "output_format response_schema response_json_schema thinking reasoning context_management "
    "media_resolution config generation_config images title"
)
_OLLAMAS = ("options", "keep_alive", "think", "format")
_UNREAD = (
    "audio automatic_function_calling background betas cache_control candidate_count container "
    "extra_headers frequency_penalty http_options image_config include inference_geo labels "
    "logit_bias logprobs max_completion_tokens max_output_tokens max_tokens max_tool_calls "
    "metadata modalities model_armor_config moderation n parallel_tool_calls prediction "
    "presence_penalty prompt_cache_key prompt_cache_options prompt_cache_retention provider "
    "reasoning_effort reasoning_format response_logprobs response_mime_type response_modalities "
    "safety_identifier safety_settings seed service_tier speech_config speed stop stop_sequences "
    "store stream stream_options temperature thinking_config timeout top_k top_logprobs top_p "
    "truncation user verbosity anthropic_version anthropic_beta clear_thinking usage"
)
SAMPLING_KEYS = frozenset((*_UNREAD.split(), *_OLLAMAS)) - {"metadata", "user", "usage", "labels"}
_KNOWN = frozenset((*_READ.split(), *_UNREAD.split(), *_OLLAMAS, *_HELD_BY_THE_SERVER))
_FREE_CHOICES = ("", "auto", "none", "validated", "mode_unspecified")


@dataclass(frozen=True)
class Settings:
    """`switches` name what adds a fixed wording to the prompt, or changes what is read again."""

    api: str = ""  # "chat", "responses", "gemini", "ollama" or, if nothing shows which, empty
    schema: Tool | None = None
    switches: frozenset[str] = frozenset()
    unseen: tuple[str, ...] = ()
    chosen: str = ""  # the one tool that the model must call


def flattened(body: Message) -> Message:
    """A body with its keys in snake case, and Gemini's configuration beside its contents."""
    flat = {_snake(key): value for key, value in body.items() if value is not None}
    if "contents" in flat:
        for key in ("config", "generation_config"):
            flat |= {_snake(k): v for k, v in _at(flat, key).items() if v is not None}
    return flat


def settings_of(flat: Message, names_unknown_keys: bool = True) -> Settings:
    return Settings(
        _api(flat),
        _schema(flat),
        frozenset(_switches(flat)),
        tuple(_unseen(flat, names_unknown_keys)),
        _chosen(flat),
    )


def _snake(key: Any) -> str:
    return "".join(f"_{c.lower()}" if c.isupper() else c for c in str(key))


def _at(held: Any, *path: str) -> Message:
    """The dict at a path, or an empty one."""
    for key in path:
        held = next((value for k, value in held.items() if _snake(k) == key), None)
        held = as_dict(held) if isinstance(held, dict) or hasattr(held, "model_dump") else {}
    return dict(held)


def _api(flat: Message) -> str:
    if "contents" in flat:
        return "gemini"
    if "input" in flat:
        return "responses"
    messages = flat["messages"] if isinstance(flat.get("messages"), list) else []
    has_its_keys = any(isinstance(m, dict) and {"images", "tool_name"} & m.keys() for m in messages)
    if has_its_keys or isinstance(flat.get("prompt"), str) or flat.keys() & _OLLAMAS:
        return "ollama"
    return "chat" if flat.keys() & {"response_format", "max_completion_tokens", "n"} else ""


def _schema(flat: Message) -> Tool | None:
    """Ollama's `format` is left out: it steers the sampling, and is not in the prompt."""
    for key in ("response_format", "output_format", "response_schema"):
        if isinstance(given := flat.get(key), type) and hasattr(given, "model_json_schema"):
            return Tool("", "", given.model_json_schema())  # The clients take a pydantic class.
    holders = (
        _at(flat, "response_format", "json_schema"),
        _at(flat, "text", "format"),
        _at(flat, "output_config", "format"),
        _at(flat, "output_format"),
        {"schema": _at(flat, "response_json_schema") or _at(flat, "response_schema")},
    )
    held = next((held for held in holders if held.get("schema")), None)
    if held is None:
        return None
    return Tool(as_text(held.get("name")), as_text(held.get("description")), held["schema"])


def _chosen(flat: Message) -> str:
    choice = _at(flat, "tool_choice") or _at(flat, "function_call")
    return as_text((_at(choice, "function") or choice).get("name"))


def _switches(flat: Message) -> Iterator[str]:
    if "input" in flat:
        yield "responses"
    choice = flat.get("tool_choice") or flat.get("function_call")
    choice = choice or _at(flat, "tool_config", "function_calling_config")
    if isinstance(choice, dict):
        choice = choice.get("mode") or choice.get("type") or choice.get("name")
    if as_text(choice).lower() not in _FREE_CHOICES:
        yield "forced"
    if _chosen(flat):
        yield "named"
    reasoning = _at(flat, "reasoning")
    if _at(flat, "thinking").get("type") in ("enabled", "adaptive") or reasoning.get("enabled"):
        yield "thinking"
    if flat.get("think", "gemma4:" in as_text(flat.get("model"))):  # It thinks unless told not to.
        yield "thinking"
    if reasoning.get("context") in ("all_turns", "current_turn"):
        yield reasoning["context"]
    if _at(flat, "output_config", "task_budget"):
        yield "task_budget"
    if flat.get("response_schema"):
        yield "response_schema"
    if flat.get("context_management"):
        yield "managed"
    if flat.get("instructions") == "" and flat.get("tools"):
        yield "empty_instructions"


def _unseen(flat: Message, names_unknown_keys: bool) -> Iterator[str]:
    for key, what in _HELD_BY_THE_SERVER.items():
        held = flat.get(key)
        if key == "web_search_options":
            is_held = held is not None
        elif key in ("prompt", "context"):  # As text, these are a prompt or a data set's column.
            is_held = bool(held) and not isinstance(held, str)
        else:
            is_held = bool(held)
        if is_held:
            yield what
    if "high" in as_text(flat.get("media_resolution")).lower():
        yield "what media cost at a high resolution"
    if names_unknown_keys:
        yield from (f"the unfamiliar setting {key!r:.40}" for key in flat if key not in _KNOWN)
