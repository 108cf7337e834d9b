"""The messages that customers get."""

from email.message import EmailMessage

from shop import config


def shipped(customer, order):
    message = EmailMessage()
    message["From"], message["To"] = config.MAIL_FROM, customer["email"]
    message["Subject"] = f"Order {order['id']} is on its way"
    message.set_content(f"Hello {customer['name']}, your parcel left us today.")
    return message
