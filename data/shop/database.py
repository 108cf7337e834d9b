"""Three ways to run a query."""

import sqlite3

from shop import config


def run(query, *values):
    with sqlite3.connect(config.DATABASE) as connection:
        connection.row_factory = sqlite3.Row
        return connection.execute(query, values)


def rows(query, *values):
    return run(query, *values).fetchall()


def one(query, *values):
    return run(query, *values).fetchone()
