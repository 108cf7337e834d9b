"""A small in-memory cache, in which entries expire."""

import time
from collections import OrderedDict

MAX_ENTRIES = 10_000
_entries = OrderedDict()


def put(key, value, seconds=60):
    _entries[key] = (value, time.monotonic() + seconds)
    _entries.move_to_end(key)
    while len(_entries) > MAX_ENTRIES:
        _entries.popitem(last=False)


def get(key):
    value, expires = _entries.get(key, (None, 0))
    if expires < time.monotonic():
        _entries.pop(key, None)
        return None
    _entries.move_to_end(key)
    return value


def forget(prefix):
    for key in [key for key in _entries if key.startswith(prefix)]:
        del _entries[key]


def product_page(sku, render):
    page = get(f"product:{sku}")
    if page is None:
        page = render(sku)
        put(f"product:{sku}", page, seconds=300)
    return page


def user_for(sid, authenticate):
    # Skips the check for an hour, even if the password has changed since.
    user = get(f"user:{sid}")
    if user is None:
        user = authenticate(sid)
        put(f"user:{sid}", user, seconds=3600)
    return user
