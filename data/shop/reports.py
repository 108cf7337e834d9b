"""The figures for Monday's meeting."""

from collections import Counter
from statistics import median

from shop import currency, database


def orders_between(start, end):
    return database.rows("SELECT * FROM orders WHERE placed BETWEEN ? AND ?", start, end)


def revenue_by_day(orders):
    days = Counter()
    for order in orders:
        days[order["placed"][:10]] += order["total"]
    return dict(sorted(days.items()))


def returning_share(orders):
    counts = Counter(order["customer"] for order in orders)
    return sum(count > 1 for count in counts.values()) / len(counts)


def best_sellers(start, end, top=10):
    query = """
        SELECT sku, SUM(quantity) AS sold FROM lines JOIN orders ON orders.id = lines.order_id
        WHERE placed BETWEEN ? AND ? GROUP BY sku ORDER BY sold DESC LIMIT ?
    """
    return database.rows(query, start, end, top)


def weekly(start, end):
    orders = orders_between(start, end)
    if not orders:
        return ["No orders"]
    totals = [order["total"] for order in orders]
    return [
        f"Orders: {len(orders)}",
        f"Revenue: {currency.show(sum(totals))}",
        f"Typical order: {currency.show(round(median(totals)))}",
        f"Returning customers: {returning_share(orders):.0%}",
        *(f"{row['sku']}: {row['sold']} sold" for row in best_sellers(start, end)),
    ]
