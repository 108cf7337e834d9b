"""Estimate a text's tokens without a tokenizer."""

FAMILIES = ("o200k_base", "cl100k_base", "gemma", "claude", "any")


def estimate(text: str, family: str) -> int:
    return len(text.encode(errors="surrogatepass"))
