"""One invoice for each paid order."""

from shop import currency, tax


def invoice(order, country):
    vat = tax.included(order["total"], country)
    return [
        f"Invoice {order['placed'][:4]}-{order['id']:06}",
        f"Net   {currency.show(order['total'] - vat)}",
        f"VAT   {currency.show(vat)}",
        f"Total {currency.show(order['total'])}",
    ]
