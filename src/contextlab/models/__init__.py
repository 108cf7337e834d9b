"""Ollama: reaching it, guarding calls to it, predicting its cut, and replaying it."""
