"""Stars and comments."""

from shop import database


def add(sku, customer, stars, comment):
    if stars not in range(1, 6):
        raise ValueError("Give 1 to 5 stars")
    database.run("INSERT INTO reviews VALUES (?, ?, ?, ?)", sku, customer["id"], stars, comment)


def average(sku):
    return database.one("SELECT AVG(stars) FROM reviews WHERE sku = ?", sku)[0]
