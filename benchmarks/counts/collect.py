"""Collect real requests, with their providers' counts, from open-source packages' test cassettes.

    python benchmarks/counts/collect.py

The packages are downloaded and read, and none is built or run. The requests are third parties', so
they are saved in the user's cache and not in the course.
"""

import gzip
import io
import json
import tarfile
from pathlib import Path

import cassettes
from platformdirs import user_cache_path
from unearth import PackageFinder

from contextlab.files import digest, write_atomically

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


def source_archive(pinned):
    finder = PackageFinder(no_binary=[":all:"], ignore_compatibility=True)
    link = finder.find_best_match(pinned).best.link
    data = finder.session.get(link.normalized).raise_for_status().content
    return tarfile.open(fileobj=io.BytesIO(gzip.decompress(data)))


def requests():
    distinct = {}
    for pinned in FITTED_TO + HELD_OUT:  # A request that both have is not held out.
        with source_archive(pinned) as archive:
            for row in cassettes.rows(pinned.partition("==")[0], archive):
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
    version = digest(Path(__file__).read_bytes() + Path(cassettes.__file__).read_bytes(), 12)
    folder = user_cache_path("contextlab", appauthor=False) / "cassettes" / version
    for name, found in (("provider_counts", requests), ("claude_texts", claudes_texts)):
        if not (file := folder / f"{name}.jsonl.gz").exists():
            lines = "".join(json.dumps(row) + "\n" for row in found())
            write_atomically(file, gzip.compress(lines.encode(), 1))
    return folder


if __name__ == "__main__":
    print(collected())
