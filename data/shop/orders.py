"""An order and the states that it goes through."""

from shop import database

NEXT = {"PAID": "PACKED", "PACKED": "SHIPPED", "SHIPPED": "DELIVERED"}


def create(customer, total):
    query = "INSERT INTO orders (customer, total, status) VALUES (?, ?, 'PAID')"
    return database.run(query, customer["id"], total).lastrowid


def advance(order):
    database.run("UPDATE orders SET status = ? WHERE id = ?", NEXT[order["status"]], order["id"])
