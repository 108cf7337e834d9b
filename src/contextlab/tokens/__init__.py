"""Tokenizers and estimates."""
