"""Store and check a password without keeping it."""

import hashlib
import hmac
import os


def hashed(password, salt=None):
    salt = salt or os.urandom(16)
    return salt + hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=5)


def matches(password, stored):
    return hmac.compare_digest(hashed(password, stored[:16]), stored)
