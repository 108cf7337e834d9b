"""The sign-in form."""

from shop import customers, passwords, sessions


def sign_in(form):
    customer = customers.by_email(form["email"])
    if customer is None or not passwords.matches(form["password"], customer["hash"]):
        return 401, "Wrong email or password"
    return 200, sessions.start(customer["id"])
