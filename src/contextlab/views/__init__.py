"""Widgets and plots. They draw what the other layers compute, and decide nothing."""
