"""Find products by the words in their names."""

import re


def words(text):
    return set(re.findall(r"\w+", text.casefold()))


def ranked(query, products):
    scored = [(len(words(query) & words(product["name"])), product) for product in products]
    return [product for score, product in sorted(scored, key=lambda pair: -pair[0]) if score]
