"""Sizes for product photographs."""

WIDTHS = {"thumbnail": 160, "card": 480, "full": 1600}


def scaled(width, height, size):
    factor = min(WIDTHS[size] / width, 1)
    return round(width * factor), round(height * factor)
