"""A conversation of equal rounds, and the calls that each way of keeping its history makes."""

from dataclasses import dataclass
from itertools import accumulate

from contextlab.context.cost import Call, Price
from contextlab.errors import BadInput

POLICIES = ("keep everything", "trim every round", "trim to half", "summarise")


@dataclass(frozen=True)
class Plan:
    """Sizes in tokens. Every policy but the first keeps each request within `limit`."""

    rounds: int = 200
    system: int = 2000
    question: int = 300
    reply: int = 200
    limit: int = 16_000
    summary: int = 1000


def calls(plan: Plan, policy: str) -> list[list[Call]]:
    """The calls of each round: one, or two in a round that needs a summary first."""
    if policy not in POLICIES:
        raise BadInput(f"Unknown policy {policy!r}. Use one of {POLICIES}.")
    pair, room = plan.question + plan.reply, plan.limit - plan.system - plan.question
    if policy != "keep everything" and room < plan.summary:
        least = plan.system + plan.question + plan.summary
        raise BadInput(
            f"The system prompt, one question and a summary need {least:,} tokens. "
            "Raise the limit to at least that."
        )
    rounds = []
    history = repeated = 0
    for _ in range(plan.rounds):
        made = []
        if history > room and policy != "keep everything":
            if policy == "summarise":
                # Asked at the end of the conversation as it stands, so its start is cached.
                made.append(Call(plan.system + history, plan.summary, repeated))
                history = plan.summary
            else:
                kept = room if policy == "trim every round" else room // 2
                history = kept // pair * pair
            repeated = plan.system  # All that follows the system prompt has moved.
        read = plan.system + history + plan.question
        rounds.append([*made, Call(read, plan.reply, repeated)])
        history, repeated = history + pair, read
    return rounds


def spent(rounds: list[list[Call]], price: Price, caching: bool = False) -> list[float]:
    """Dollars so far, after each round."""
    return list(accumulate(price.total(made, caching) for made in rounds))
