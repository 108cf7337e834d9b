"""Count, fit and guard the tokens that go to a language model."""

from contextlab.tokens.openai import encoding_name, shipped


def tokenizer(name):
    return shipped(encoding_name(name))
