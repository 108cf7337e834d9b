"""What a parcel costs, and when it arrives."""

from datetime import timedelta

ZONES = {"DE": 1, "AT": 2, "FR": 2, "NL": 2, "ES": 3, "PT": 3}
CENTS = {1: 490, 2: 890, 3: 1290, 4: 2490}
DAYS = {1: 2, 2: 3, 3: 5, 4: 10}
FREE_FROM = 7500
MAX_GRAMS = 20_000


def zone(address):
    return ZONES.get(address.country.upper(), 4)


def parcels(weights):
    packed = []
    for grams in sorted(weights, reverse=True):
        for at, held in enumerate(packed):
            if held + grams <= MAX_GRAMS:
                packed[at] += grams
                break
        else:
            packed.append(grams)
    return packed


def cost(address, weights, total):
    if total >= FREE_FROM and zone(address) == 1:
        return 0
    return CENTS[zone(address)] * len(parcels(weights))


def arrival(address, sent):
    day, left = sent, DAYS[zone(address)]
    while left:
        day += timedelta(days=1)
        left -= day.weekday() < 5
    return day
