"""Postal addresses, as the carriers want them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Address:
    street: str
    city: str
    postcode: str
    country: str

    def label(self):
        return f"{self.street}\n{self.postcode} {self.city}\n{self.country.upper()}"
