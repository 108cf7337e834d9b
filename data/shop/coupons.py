"""Money-off codes."""

from datetime import date

from shop import database


def discount(code, total):
    coupon = database.one("SELECT * FROM coupons WHERE code = ?", code.strip().upper())
    if coupon is None or coupon["ends"] < date.today().isoformat():
        return 0
    return min(coupon["cents"], total)
