"""Hold `cl.count` and its peers against the providers' own counts of the held-out requests.

    peers/bin/python benchmarks/counts/score.py FOLDER [--save]

`--save` writes the figures that lesson 4 shows. They are numbers and models' names, and no text.
"""

import json
import os
import sys
from datetime import date
from statistics import median

from samples import FITTED_RUN, PLAIN, claudes_texts, runs, samples

import contextlab as cl
from contextlab import names
from contextlab.context.count import as_dicts, count, system_turn
from contextlab.context.hosted import wording
from contextlab.context.load.bodies import from_request
from contextlab.context.messages import kind_of, pieces
from contextlab.context.tools import unpacked
from contextlab.files import DATA, write_atomically

MAKERS = ("OpenAI", "Claude", "Gemini")
COUNTERS = ("contextlab", "LiteLLM", "LangChain")
CLAUDES = ("claude-opus-4-5", "claude-opus-4-7")
CORPORA = {"rosetta_holdout": "Code", "multipl_e": "Code", "udhr": "Languages"}


def ours(sample):
    # With a host before it, an open model's name is not looked for in Ollama.
    host = "openrouter/" if sample.maker == "Others" else ""
    return cl.count(sample.request, host + sample.model)


def as_json(arguments):
    """A custom tool takes free text, which LangChain refuses."""
    is_json = wording.arguments(arguments) is not None
    return (arguments or "{}") if is_json else json.dumps({"input": arguments})


def as_a_chat(body):
    """The peers read only OpenAI's chat format, so they are given every request in it."""
    request, messages = from_request(body), []
    for message in system_turn(request.system) + as_dicts(request.messages, "message"):
        held, kind = list(pieces(message)), kind_of(message)
        text = "\n".join(piece.text for piece in held if piece.kind == "text")
        calls = [
            {
                "id": p.id,
                "type": "function",
                "function": {"name": p.name, "arguments": as_json(p.text)},
            }
            for p in held
            if p.kind == "call"
        ]
        if kind == "result":
            messages.append({"role": "tool", "content": text, "tool_call_id": held[0].id})
        elif calls:
            messages.append({"role": "assistant", "content": text, "tool_calls": calls})
        elif kind != "reasoning":
            messages.append({"role": kind, "content": text})
    functions = (
        {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
        for tool in unpacked(request.tools)
    )
    return messages, [{"type": "function", "function": held} for held in functions] or None


def peers(sample):
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    import litellm
    from langchain_core.messages.utils import count_tokens_approximately

    messages, tools = as_a_chat(sample.request)
    return {
        "LiteLLM": litellm.token_counter(sample.model, messages=messages, tools=tools),
        "LangChain": count_tokens_approximately(messages, tools=tools),
    }


def scored(folder, with_peers):
    for sample in samples(folder):
        if sample.is_held_out:
            counted = ours(sample)
            is_compared = with_peers and sample.maker in MAKERS and sample.category in PLAIN
            yield {
                "maker": sample.maker,
                "model": sample.model,
                "category": sample.category,
                "kind": counted.kind,
                "provider": sample.tokens,
                "contextlab": counted.total,
            } | (peers(sample) if is_compared else {})


def growth(run):
    """From the first call to the last, which leaves out a system prompt that was not logged."""
    meter, first, last = names.meter(run.model), min(run.tokens), max(run.tokens)
    before, after = (count(run.messages[:at], meter).total for at in (first, last))
    return {
        "run": run.name,
        "model": run.model,
        "held_out": run.name != FITTED_RUN,
        "calls": len(run.tokens),
        "provider": run.tokens[last] - run.tokens[first],
        "contextlab": after - before,
    }


def claudes_scored():
    """By what the texts are and the model that counted them."""
    found = {}
    for held in claudes_texts():
        for model in CLAUDES if held.is_held_out else ():
            counted = cl.count([{"role": "user", "content": held.text}], model)
            row = {"provider": held.tokens[model], "contextlab": counted.total}
            found.setdefault((CORPORA[held.corpus], model), []).append(row)
    return found


def summary(rows, counter="contextlab"):
    """How many are too low, the median of count over truth, and the median error either way."""
    ratios = [row[counter] / row["provider"] for row in rows]
    low = sum(ratio < 1 for ratio in ratios)
    return low, median(ratios), median(abs(ratio - 1) for ratio in ratios)


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def cells(rows, counter="contextlab"):
    low, ratio, error = summary(rows, counter)
    return [len(rows), f"{low} ({low / len(rows):.1%})", f"{ratio:.2f}", f"{error:.1%}"]


def report(rows, grown):
    header = ["Requests", "Too low", "Median ratio", "Median error"]
    plain = [row for row in rows if row["category"] in PLAIN]
    by_maker = {maker: [row for row in plain if row["maker"] == maker] for maker in MAKERS}
    by_maker["OpenAI, tools and schemas"] = [
        r for r in by_maker["OpenAI"] if r["category"] != "text"
    ]
    table(
        ["Provider", "Counter", *header],
        (
            [label, name, *cells(held, name)]
            for label, held in by_maker.items()
            for name in COUNTERS
        ),
    )
    media = [row for row in rows if row["category"] in ("image", "pdf/media")]
    groups = {
        "Text, tools and schemas on other hosts": [r for r in plain if r["maker"] == "Others"],
        "Labelled media, with all of it inline": [r for r in media if r["kind"] != "incomplete"],
        **{
            f"All called {kind}": [row for row in rows if row["kind"] == kind]
            for kind in ("exact", "estimate", "incomplete")
        },
    }
    table(["", *header], ([label, *cells(held)] for label, held in groups.items() if held))
    table(
        ["Texts", "Model", "Number", *header[1:]],
        ([*label, *cells(held)] for label, held in claudes_scored().items()),
    )
    table(
        ["Run", "Model", "Calls", "Provider's growth", "Ours", "Ratio"],
        (
            [
                run["run"] + ("" if run["held_out"] else " (fitted to)"),
                run["model"],
                run["calls"],
                f"{run['provider']:,}",
                f"{run['contextlab']:,}",
                f"{run['contextlab'] / run['provider']:.2f}",
            ]
            for run in grown
        ),
    )


def save(rows, grown):
    def listed(held):
        return "[\n" + ",\n".join(f"  {json.dumps(row)}" for row in held) + "\n ]"

    head = f'"format": 1, "as_of": "{date.today()}"'
    text = f'{{\n {head},\n "requests": {listed(rows)},\n "runs": {listed(grown)}\n}}\n'
    write_atomically(DATA / "experiments" / "provider_counts.json", text)


if __name__ == "__main__":
    rows = list(scored(sys.argv[1], with_peers=True))
    grown = [growth(run) for run in runs(sys.argv[1])]
    report(rows, grown)
    if "--save" in sys.argv:
        save(rows, grown)
