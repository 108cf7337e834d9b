"""From a basket to a paid order."""

from shop import orders, payments, pricing, stock


def check_out(customer, basket, card):
    total = pricing.total(basket)
    for sku, quantity in basket.items.items():
        stock.reserve(sku, quantity)
    payments.charge(card, total)
    return orders.create(customer, total)
