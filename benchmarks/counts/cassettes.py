"""Read requests, with their providers' counts, out of the VCR cassettes in a package's source."""

import gzip
import json
import re
import zlib
from urllib.parse import urlsplit

import yaml

# These two blank the address in their cassettes.
_BLANKED = {
    "langchain-anthropic": "https://api.anthropic.com/v1/messages",
    "langchain-openai": "https://api.openai.com/v1/responses",
}
_GENERATES = re.compile(r"/(chat/completions|responses|messages)$|[gG]enerateContent$")
# One test is often recorded in several files, which cross-validation must not part.
_VARIANT = re.compile(r"(?i)a?sync(hronous)?|stream(ing|ed)?|legacy|with_events.*|[\W_]")

# Some replies were typed or edited: the id is too short for a real one, or too little was cached.
_TYPED_ID = re.compile(r".{1,23}|chatcmpl-[a-z\d]{1,28}")
_LEAST_CACHED = 512
_RETIRED = "gpt-3.5-turbo-0301"  # It framed messages in another way than its alias does today.
_KINDS = {
    "server state": r'"(previous_response_id|conversation|cachedContent)": [^n]|"item_reference"',
    "pdf/media": r'"type": "(document|file|input_(file|audio))"|"(application/pdf|audio/|video/)',
    "image": r'"type": "(image|image_url|input_image)"|"image/|"file_?[dD]ata"',
}
_SCHEMA = r'"type": "json_schema"|"response_?(?i:json)?_?[sS]chema"'


def exchanges(name, data):
    """Each request of a cassette with its response, in either of two layouts."""
    try:
        held = yaml.load(gzip.decompress(data) if name.endswith(".gz") else data, yaml.CSafeLoader)
    except yaml.YAMLError:
        return []
    if not isinstance(held, dict):
        return []
    if "responses" in held:
        return zip(held["requests"], held["responses"], strict=True)
    listed = held.get("interactions")
    return [(x["request"], x["response"]) for x in listed] if isinstance(listed, list) else []


def events(response):
    """The JSON of a reply, or of each event of a streamed one."""
    body = response.get("content") or response.get("body", {}).get("string") or ""
    if isinstance(body, bytes):
        body = (gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body).decode()
    found = [json.loads(line) for line in re.findall(r"(?m)^data: *(\{.*)", body) or [body]]
    return found[0] if isinstance(found[0], list) else found


def input_tokens(response):
    """The last count in a reply, with cached tokens included, or 0 if it cannot be trusted."""
    tokens = 0
    for event in events(response):
        held = event.get("response") or event.get("message") or event
        usage = held.get("usage") or held.get("usageMetadata") or {}
        cached = [usage.get(f"cache_{key}_input_tokens") or 0 for key in ("read", "creation")]
        is_typed = _TYPED_ID.fullmatch(held.get("id") or "") or 0 < sum(cached) < _LEAST_CACHED
        if is_typed or held.get("model") == _RETIRED:
            return 0
        whole = usage.get("prompt_tokens") or usage.get("promptTokenCount")
        tokens = whole or (usage.get("input_tokens") or 0) + sum(cached) or tokens
    return tokens


def reply_id(response):
    first = next(iter(events(response)), {})
    return (first.get("response") or first.get("message") or first).get("id")


def is_as_sent(request):
    """A body that was edited after its recording no longer has its recorded length."""
    headers = {key.lower(): values[0] for key, values in request["headers"].items() if values}
    length, body = str(headers.get("content-length", "")), request["body"]
    return not length.isdigit() or int(length) == len(body.encode() if type(body) is str else body)


def belong_together(body, response):
    """A reply that calls a tool was not made for a request that offers none."""
    offers = body.get("tools") or body.get("functions")
    return offers or '"finish_reason": "tool_calls"' not in json.dumps(events(response))


def category(body):
    """From the request alone, and by no code that is being judged."""
    written, tools = json.dumps(body), body.get("tools") or []
    functions = ("function", "name", "functionDeclarations", "function_declarations")
    if body.get("mcp_servers") or not all(
        tool.keys() & functions and tool.get("type") in (None, "function", "custom")
        for tool in tools
    ):
        return "server tool"
    items = body["input"] if isinstance(body.get("input"), list) else []
    if any(item.get("type") == "reasoning" and not item.get("encrypted_content") for item in items):
        return "server state"
    kinds = _KINDS | {"output schema": _SCHEMA}
    found = next((kind for kind, marks in kinds.items() if re.search(marks, written)), None)
    return found or ("tools" if tools or body.get("functions") else "text")


def rows(package, archive):
    replies = set()  # One that comes again was copied from another request's cassette.
    for member in sorted(archive, key=lambda member: member.name):
        if not (member.isfile() and member.name.endswith((".yaml", ".yaml.gz"))):
            continue
        for request, response in exchanges(member.name, archive.extractfile(member).read()):
            is_blank = "REDACTED" in request["uri"][:12]
            address = urlsplit(_BLANKED.get(package, "") if is_blank else request["uri"])
            if not (_GENERATES.search(address.path) and request["body"]):
                continue
            try:
                body, tokens = json.loads(request["body"]), input_tokens(response)
            except (ValueError, AttributeError, zlib.error):
                continue
            is_first = (reply := reply_id(response)) not in replies
            replies |= {reply} - {None, ""}
            is_real = (
                tokens and is_first and is_as_sent(request) and belong_together(body, response)
            )
            if is_real and "embedding" not in body.get("model", ""):
                yield {
                    "repo": package,
                    "path": _VARIANT.sub("", member.name.partition("/")[2].partition(".ya")[0]),
                    "provider": address.hostname,
                    "model": body.get("model") or re.split("[/:]", address.path)[-2],
                    "category": category(body),
                    "request": body,
                    "input_tokens": tokens,
                }
