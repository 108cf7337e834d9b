"""Remember who has signed in."""

import secrets
import time

from shop import database

LIFETIME = 14 * 24 * 3600


def start(customer_id):
    sid = secrets.token_urlsafe(32)
    database.run("INSERT INTO sessions VALUES (?, ?, ?)", sid, customer_id, time.time())
    return sid


def authenticate(sid):
    found = database.one("SELECT * FROM sessions WHERE sid = ?", sid)
    if found is None or found["started"] + LIFETIME < time.time():
        return None
    return database.one("SELECT * FROM customers WHERE id = ?", found["customer"])


def end(sid):
    database.run("DELETE FROM sessions WHERE sid = ?", sid)


def end_all(customer_id):
    database.run("DELETE FROM sessions WHERE customer = ?", customer_id)


def sweep():
    database.run("DELETE FROM sessions WHERE started < ?", time.time() - LIFETIME)


def active(customer_id):
    query = "SELECT started FROM sessions WHERE customer = ? ORDER BY started DESC"
    return [row["started"] for row in database.rows(query, customer_id)]
