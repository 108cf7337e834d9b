"""What the load balancer asks every ten seconds."""

import sqlite3

from shop import database


def status():
    try:
        database.one("SELECT 1")
    except sqlite3.Error:
        return 503, "The database does not answer"
    return 200, "OK"
