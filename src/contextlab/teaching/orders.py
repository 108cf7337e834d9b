"""The order assistant's instructions, its one tool, and the made-up orders behind it."""

from contextlab.context.messages import Message

SYSTEM = (
    "You are the support assistant of an online shop that sells furniture and lighting. Customers"
    " write to you about orders that they have already placed, usually because they are waiting "
    "for a delivery and would like to know when it will arrive. You work in two steps. First, "
    "when a customer mentions an order number, call get_order_status with that number. Second, "
    "once the function has returned, write your answer to the customer in plain English. The "
    "answer is one short and friendly sentence that gives the status of the order and the "
    "expected delivery date, exactly as the function returned them."
)
REMINDER = "\nNow tell the customer, in one sentence."
HAND_OVER = "I cannot deal with this one myself, so I am passing it to a colleague who will reply."

TOOL: Message = {
    "name": "get_order_status",
    "description": "Look up the status and the expected delivery date of an order.",
    "parameters": {
        "type": "object",
        "required": ["order_id"],
        "properties": {"order_id": {"type": "string", "description": "The order number"}},
    },
}

_ORDERS = {"1042": ("SHIPPED", "2026-10-27"), "1043": ("PACKED", "2026-10-30")}


def tool_message(result: str, name: str = TOOL["name"]) -> Message:
    """Without the reminder, a small model often calls the tool again instead of answering."""
    return {"role": "tool", "tool_name": name, "content": result + REMINDER}


def get_order_status(order_id: str) -> str:
    """Raises LookupError for an order that the shop does not have."""
    if order_id not in _ORDERS:
        raise LookupError(f"There is no order {order_id}.")
    status, day = _ORDERS[order_id]
    return f"Order {order_id}: status {status}, expected delivery {day}."
