"""How often each trimmer damages real conversations: python benchmarks/trim_faults.py FILE.jsonl"""

import copy
import sys
from collections import Counter
from pathlib import Path

from trimmers import TRIMMERS, plain_count

import contextlab as cl

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from arrays import has_broken_pair, is_user, must_stay

BUDGETS = 50


def faults(messages, budget, prepare, trim):
    given = copy.deepcopy(messages)
    sent = trim(prepare(given), budget)
    found = {
        "Over budget": 3 + sum(map(plain_count, sent)) > budget,
        "Broken tool pair": has_broken_pair(sent),
        "Last message lost": sent[-1:] != messages[-1:],
        "Input changed": given != messages,
    }
    task = next(filter(is_user, messages))
    return found | {"Any of these": any(found.values()), "First task lost": task not in sent}


def runs(path):
    """Budgets from the least at which a valid array exists, up to the whole conversation."""
    for conversation in cl.load(path):
        # tokentrim raises on a null content, so every trimmer is given an empty one.
        messages = [m | {"content": m["content"] or ""} for m in conversation.messages]
        least = cl.count([messages[at] for at in sorted(must_stay(messages))]).total
        whole = 3 + sum(map(plain_count, messages))
        yield from ((messages, least + (whole - least) * n // BUDGETS) for n in range(BUDGETS))


if __name__ == "__main__":
    cases = list(runs(sys.argv[1]))
    for place, (name, trimmer) in enumerate(TRIMMERS.items()):
        tally = Counter()
        for case in cases:
            tally.update({fault: int(has) for fault, has in faults(*case, *trimmer).items()})
        if not place:
            print(f"| % of {len(cases)} runs | {' | '.join(tally)} |\n{'|---' * (len(tally) + 1)}|")
        print(f"| {name} | {' | '.join(f'{100 * n / len(cases):.0f}' for n in tally.values())} |")
