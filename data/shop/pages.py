"""Long lists, a page at a time."""

from shop import config


def page(items, number):
    last = max(-(-len(items) // config.PAGE_SIZE), 1)
    number = min(max(number, 1), last)
    start = (number - 1) * config.PAGE_SIZE
    return items[start : start + config.PAGE_SIZE], last
