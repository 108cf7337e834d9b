"""What is on the shelves."""

from shop import database


def reserve(sku, quantity):
    query = "UPDATE stock SET free = free - ? WHERE sku = ? AND free >= ?"
    if not database.run(query, quantity, sku, quantity).rowcount:
        raise ValueError(f"{sku} is sold out")


def running_low():
    return database.rows("SELECT sku, free FROM stock WHERE free < reorder_at")
