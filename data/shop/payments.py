"""Charges, by way of the card processor."""

from shop import config


def charge(card, cents):
    # The processor gives us a token for the card, so its number never reaches the shop.
    result = card.processor.charge(card.token, cents, config.CURRENCY)
    if not result.accepted:
        raise ValueError(f"The card was declined: {result.reason}")
    return result.reference
