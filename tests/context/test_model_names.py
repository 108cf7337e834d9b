"""Today's names for models: how each is counted, and its window and price."""

from datetime import date

import pytest

import contextlab as cl
from contextlab import names
from contextlab.context.catalogue import listing

HELLO = [{"role": "user", "content": "Hello"}]
DAY = date(2027, 1, 2)


@pytest.fixture(autouse=True)
def no_download(monkeypatch):
    monkeypatch.setattr("contextlab.tokens.huggingface.snapshot", lambda *_: pytest.fail("fetched"))


@pytest.mark.parametrize(
    ("name", "family", "has_price", "window"),
    [
        ("openai:gpt-5", "gpt-5", True, 400_000),
        ("azure/gpt-4o", "gpt-4o", True, 128_000),
        ("gpt-6-sol", "gpt-6", True, 1_050_000),
        ("ft:gpt-4.1-mini-2025-04-14:acme::a1", "gpt-4-1-mini", False, 1_000_000),
        ("ft:gpt-4o-2024-08-06:acme::a1", "gpt-4o", True, 128_000),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-4-5", True, 200_000),
        ("bedrock/anthropic.claude-3-5-haiku-20241022-v1:0", "claude-3", True, 200_000),
        ("meta.llama3-70b-instruct-v1:0", "llama", True, 8192),
        ("claude-sonnet-4-20250514", "claude-4", True, 200_000),
        ("claude-sonnet-4-5@20250929", "claude-4-5", True, 200_000),
        ("openrouter/anthropic/claude-sonnet-4.6", "claude-4-6", True, 1_000_000),
        ("claude-opus-5-5", "claude-5", True, 1_000_000),
        ("models/gemini-2.5-flash", "gemini-2-5", True, 1_048_576),
        ("qwen/qwen3-32b", "open", True, None),
        ("deepseek/deepseek-chat", "deepseek", True, 64_000),
        ("mistral-large-latest", "mistral", True, None),
        ("llama-3.3-70b-versatile", "llama", True, None),
        ("xai/grok-4.3", "open", True, 1_000_000),
        ("kimi-k2.5", "open", True, 262_144),
        ("mistral:7b", "mistral", False, None),
        ("ollama/deepseek-r1", "deepseek", False, None),
        ("team-gpt-5", "gpt-5", False, None),
    ],
)
def test_a_name_finds_its_rules_its_price_and_its_window(name, family, has_price, window):
    assert names.meter(name).profile.name == family
    assert cl.count(HELLO, name).kind == "estimate"
    assert cl.estimate("Hello", name) > 0
    found = listing(name, DAY)
    assert (found.price is not None, found.window) == (has_price, window)


def test_a_fine_tune_has_its_own_models_tokenizer():
    assert cl.tokenizer("ft:gpt-4.1-mini-2025-04-14:acme::a1").name == "o200k_base"


@pytest.mark.parametrize("name", ["Qwen/Qwen3-32B", "deepseek-ai/DeepSeek-R1", "groq/novel-9b"])
def test_a_name_in_a_request_starts_no_download(name):
    assert cl.count({"model": name, "messages": HELLO}).kind == "estimate"


def test_claudes_newer_tokenizer_is_dearer_by_how_rare_the_words_are():
    def dearer(text):
        messages = [{"role": "user", "content": text * 50}]
        older, newer = (cl.count(messages, f"claude-opus-4-{n}").total for n in (6, 7))
        return newer / older

    assert 1 < dearer("Where is my order, and when will it come? ") < 1.2
    assert dearer("The courier promised delivery by Wednesday afternoon. ") > 1.5


def test_any_model_is_never_below_a_known_tokenizer():
    for text in ("word " * 9000, "привет " * 99, "1234567 " * 99):
        counted = cl.count([{"role": "user", "content": text}], "any").parts["history"]
        assert counted >= max(cl.tokenizer(name).count(text) for name in ("o200k", "cl100k"))
