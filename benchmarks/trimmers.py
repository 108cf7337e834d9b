"""Each trimmer as a function from OpenAI chat messages and a budget to messages."""

import logging
import os
from functools import cache

from contextlab.tokens.openai import VOCABULARIES

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or it fetches prices as it is imported
os.environ["CUSTOM_TIKTOKEN_CACHE_DIR"] = os.environ["TIKTOKEN_CACHE_DIR"] = str(VOCABULARIES)

import litellm.utils
import tiktoken
import tokentrim
from langchain_core.messages import convert_to_messages, trim_messages

import contextlab as cl

logging.getLogger("contextlab").addHandler(logging.NullHandler())
MODEL = "gpt-4o"
encode = tiktoken.get_encoding("o200k_base").encode_ordinary


def size(text):
    return len(encode(text))


def plain_count(message, size=size):
    """The cookbook's rule, with calls' names and arguments: the referee for every trimmer."""
    functions = [call["function"] for call in message.get("tool_calls") or []]
    calls = sum(size(function["name"]) + size(function["arguments"]) for function in functions)
    return 4 + size(message.get("content") or "") + calls


def as_langchain(messages):
    """LangChain works on objects of its own. Making them is left out of its time."""
    converted = convert_to_messages(messages)
    for made, message in zip(converted, messages, strict=True):
        made.response_metadata["original"] = message
    return converted


def langchain(messages, budget, size=size):
    def count(held):
        return 3 + sum(plain_count(m.response_metadata["original"], size) for m in held)

    settings = {"include_system": True, "start_on": "human", "end_on": ("human", "tool")}
    kept = trim_messages(
        messages, max_tokens=budget, token_counter=count, strategy="last", **settings
    )
    return [message.response_metadata["original"] for message in kept]


def langchain_cached(messages, budget, size=cache(size)):  # noqa: B008
    return langchain(messages, budget, size)


def contextlab(messages, budget):
    return cl.fit(messages, budget, MODEL, strategy="truncate").messages


def with_tokentrim(messages, budget):
    """It keeps the system prompt only if given apart, and knows no model after gpt-4."""
    system = messages[0]["content"]
    return tokentrim.trim(messages[1:], "gpt-4", system_message=system, max_tokens=budget)


def with_litellm(messages, budget):
    return litellm.utils.trim_messages(messages, MODEL, max_tokens=budget)


# Each with the function that prepares its input.
TRIMMERS = {
    "contextlab": (list, contextlab),
    "LangChain": (as_langchain, langchain),
    "tokentrim": (list, with_tokentrim),
    "LiteLLM": (list, with_litellm),
}
