"""Settings, read once from the environment."""

import os

DATABASE = os.environ.get("SHOP_DATABASE", "shop.db")
CURRENCY = os.environ.get("SHOP_CURRENCY", "EUR")
MAIL_FROM = os.environ.get("SHOP_MAIL_FROM", "orders@shop.example")
PAGE_SIZE = int(os.environ.get("SHOP_PAGE_SIZE", "24"))
