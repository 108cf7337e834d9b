"""What a basket costs."""

from shop import catalogue

BULK_FROM, BULK_PER_CENT = 10, 5


def line_total(sku, quantity):
    cents = catalogue.product(sku)["cents"] * quantity
    return cents - cents * BULK_PER_CENT // 100 if quantity >= BULK_FROM else cents


def total(basket):
    return sum(line_total(sku, quantity) for sku, quantity in basket.items.items())
