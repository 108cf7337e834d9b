"""Customers' names and contact details."""

from shop import database


def by_email(email):
    return database.one("SELECT * FROM customers WHERE email = ?", email.lower())


def rename(customer_id, name):
    database.run("UPDATE customers SET name = ? WHERE id = ?", name.strip(), customer_id)
