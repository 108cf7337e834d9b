"""Collect real requests, with their providers' counts, from open-source packages' test cassettes.

    python benchmarks/counts/collect.py

The packages are downloaded and read, and none is built or run. The requests are third parties', so
they are saved in the user's cache and not in the course.
"""

import gzip
import hashlib
import io
import json
import re
import tarfile
import zlib
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from platformdirs import user_cache_path
from unearth import PackageFinder

from contextlab.files import write_atomically

# All are under the MIT, Apache-2.0 or BSD licence.
FITTED_TO = (
    "chatlas==0.23.0",
    "crewai==1.15.56",
    "langchain-anthropic==1.9.3",
    "langchain-openai==1.8.11",
    "langsmith==0.18.5",
    "logfire-sdk==6.3.0",
    "magentic==0.41.1",
    "mirascope==2.8.2",
    "fhaviary==0.37.0",
    "fhlmi==1.10.0",
    "ldp==1.0.7",
    "openinference-instrumentation-google-genai==1.4.14",
    "opentelemetry-instrumentation-anthropic==0.62.4",
    "opentelemetry-instrumentation-google-genai==1.3b0",
    "opentelemetry-instrumentation-google-generativeai==0.62.4",
    "opentelemetry-instrumentation-langchain==0.62.4",
    "opentelemetry-instrumentation-llamaindex==0.62.4",
    "opentelemetry-instrumentation-openai==0.62.4",
    "opentelemetry-instrumentation-openai-agents==0.62.4",
    "opentelemetry-instrumentation-openai-v2==2.4b0",
    "paper-qa==2026.8.12",
)
HELD_OUT = (
    "ddtrace==2.21.12",
    "langtrace-python-sdk==3.8.21",
    "openinference-instrumentation-dspy==0.1.48",
    "openinference-instrumentation-langchain==0.1.90",
    "openinference-instrumentation-litellm==0.1.51",
    "openinference-instrumentation-llama-index==4.6.1",
    "openinference-instrumentation-pydantic-ai==0.1.30",
    "opentelemetry-instrumentation-agno==0.62.4",
    "opentelemetry-instrumentation-genai-anthropic==1.3b0",
    "opentelemetry-instrumentation-genai-langchain==1.3b0",
    "opentelemetry-instrumentation-genai-llama-index==1.3b0",
    "opentelemetry-instrumentation-genai-openai==1.3b0",
    "opentelemetry-instrumentation-haystack==0.62.4",
    "promptic==5.5.3",
    "pydantic-ai-harness==0.36.0",
    "traceloop-sdk==0.62.4",
    "weave==0.51.10",
)
CTOK = "ctok==1.3.0"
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


def source_archive(pinned):
    finder = PackageFinder(no_binary=[":all:"], ignore_compatibility=True)
    link = finder.find_best_match(pinned).best.link
    data = finder.session.get(link.normalized).raise_for_status().content
    return tarfile.open(fileobj=io.BytesIO(gzip.decompress(data)))


def requests():
    distinct = {}
    for pinned in FITTED_TO + HELD_OUT:  # A request that both have is not held out.
        with source_archive(pinned) as archive:
            for row in rows(pinned.partition("==")[0], archive):
                sent = {key: held for key, held in row["request"].items() if "stream" not in key}
                distinct.setdefault((row["model"], json.dumps(sent, sort_keys=True)), row)
    return distinct.values()


def claudes_texts():
    """What Anthropic's counting endpoint said of each text as one message, on three models."""
    with source_archive(CTOK) as archive:
        files = {Path(member.name).name: member for member in archive}
        for corpus in ("rosetta", "rosetta_holdout", "multipl_e", "udhr"):
            counts = json.load(archive.extractfile(files[f"{corpus}_counts.json"]))
            with gzip.open(archive.extractfile(files[f"{corpus}.jsonl.gz"])) as lines:
                for row in map(json.loads, lines):
                    name = next(iter(row.values()))
                    tokens = {held["model"]: held["counts"][name] for held in counts.values()}
                    yield {"corpus": corpus, "name": name, "text": row["text"], "tokens": tokens}


def collected():
    """The folder of what is collected, which is filled if it is not there yet."""
    version = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    folder = user_cache_path("contextlab", appauthor=False) / "cassettes" / version
    for name, found in (("provider_counts", requests), ("claude_texts", claudes_texts)):
        if not (file := folder / f"{name}.jsonl.gz").exists():
            lines = "".join(json.dumps(row) + "\n" for row in found())
            write_atomically(file, gzip.compress(lines.encode(), 1))
    return folder


if __name__ == "__main__":
    print(collected())
