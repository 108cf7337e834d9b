"""Value added tax, which every price includes."""

PER_CENT = {"AT": 20, "DE": 19, "ES": 21, "FR": 20, "NL": 21, "PT": 23}


def included(cents, country):
    rate = PER_CENT.get(country, 0)
    return round(cents * rate / (100 + rate))
