"""Spreadsheets for the accountant."""

import csv

COLUMNS = ["id", "placed", "total", "status"]


def write_orders(orders, file):
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    writer.writerows([order[column] for column in COLUMNS] for order in orders)
