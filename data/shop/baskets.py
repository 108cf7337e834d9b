"""What a customer has picked and not yet paid for."""

from collections import Counter


class Basket:
    def __init__(self):
        self.items = Counter()

    def add(self, sku, quantity=1):
        if quantity < 1:
            raise ValueError("The quantity must be at least 1")
        self.items[sku] += quantity

    def remove(self, sku):
        del self.items[sku]
