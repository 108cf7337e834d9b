"""Amounts are whole cents until they are shown."""

SIGNS = {"EUR": "€", "GBP": "£", "USD": "$"}


def show(cents, currency="EUR"):
    whole, rest = divmod(abs(cents), 100)
    minus = "-" if cents < 0 else ""
    return f"{minus}{SIGNS[currency]}{whole:,}.{rest:02}"
