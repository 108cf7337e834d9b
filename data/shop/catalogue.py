"""The products on sale."""

from shop import database


def product(sku):
    return database.one("SELECT * FROM products WHERE sku = ?", sku)


def in_category(category):
    query = "SELECT * FROM products WHERE category = ? AND listed ORDER BY name"
    return database.rows(query, category)
