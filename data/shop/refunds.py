"""Money back, within thirty days of delivery."""

from datetime import date, timedelta

PERIOD = timedelta(days=30)


def refundable(order):
    if order["status"] != "DELIVERED":
        return order["total"]
    in_time = date.today() - date.fromisoformat(order["delivered"]) <= PERIOD
    return order["total"] if in_time else 0
