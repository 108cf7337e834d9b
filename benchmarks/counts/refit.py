"""Fit the constants for hosted models to the providers' own counts, and save them.

    python benchmarks/counts/refit.py FOLDER [--cross-validate]

It never reads a held-out request. A count is linear in the constants, so each one's column is found
by counting with that constant alone. A linear programme then finds the least values that reach the
providers' counts plus the profile's margin, where falling short costs far more than overshooting.
"""

import json
import sys
from dataclasses import replace
from datetime import date
from itertools import pairwise
from statistics import median

import numpy as np
from programme import least_overshoot
from samples import FITTED_RUN, PLAIN, runs, samples
from scipy import sparse

from contextlab.context.count import count
from contextlab.context.hosted import profiles
from contextlab.context.hosted.meter import HostedMeter, without_version
from contextlab.context.load.bodies import Conversation, from_request
from contextlab.context.model_names import parse
from contextlab.context.tools import unpacked
from contextlab.files import write_atomically

RATES = ("sealed",)
NOT_PLAIN = ("document", "page", "item_page", "managed")
SHORTFALL = 20  # the cost of being low, against that of being as much too high
RUN_SHORTFALL = 5  # A log leaves out some of what was sent, so a stretch may well look low.
USUAL_SHORTFALL = 2
ODD = 0.85  # A request is odd if the usual constants give less than this share of its count.
STEP = 1000
CALLS_TOGETHER = 8


def counted(request, profile):
    meter = HostedMeter("", profile).for_request([], request.settings)
    return count(request.messages, meter, request.tools, request.system)


def lineage(family):
    while family:
        yield family
        family = profiles.stated()[family].get("extends")


def fitted_as(family):
    """The nearest profile, itself or one that it extends, that has constants to fit."""
    return next(name for name in lineage(family) if "fit" in profiles.stated()[name])


def rounded(names, values):
    return {
        name: round(float(value), 3) if name in RATES else int(np.ceil(value - 0.01))
        for name, value in zip(names, values, strict=True)
    }


def with_margin(tokens, request, profile):
    """Plain text needs none where the tokenizer is the real one."""
    if request.tools or request.settings.schema:
        return round(tokens * (1 + profile.margin)) + profile.spare
    return tokens if profile.wording == "typescript" else round(tokens * (1 + profile.margin))


def fit_family(family, names, cases, fits):
    own = profiles.profile(family, fits)
    # A constant that no case bears on stays as inherited. Any other starts from what is stated.
    floor = profiles.profile(family, {}).tokens
    columns, base = [], []
    for case_family, request, _ in cases:
        profile = profiles.profile(case_family, fits)
        zero = dict(profile.tokens) | dict.fromkeys(names, 0)
        alone = [zero, *(zero | {name: STEP} for name in names)]
        none, *each = (counted(request, replace(profile, tokens=held)).total for held in alone)
        columns.append([(total - none) / STEP for total in each])
        # The case's own profile may state that it costs more than its family does.
        more = [profile.tokens[name] - own.tokens[name] for name in names]
        base.append(none + np.dot(columns[-1], more))
    borne = np.array(columns).any(axis=0)
    least = [floor[n] if used else own.tokens[n] for n, used in zip(names, borne, strict=True)]
    wanted = np.array([with_margin(tokens, request, own) for _, request, tokens in cases])
    shortfall = [SHORTFALL if request.model else RUN_SHORTFALL for _, request, _ in cases]
    whole = [name not in RATES for name in names]
    columns, base = sparse.csr_array(columns), np.array(base)
    # A provider has its odd days, and one of them must not raise a constant for every request.
    usual = base + columns @ least_overshoot(columns, base, wanted, least, USUAL_SHORTFALL)
    shortfall = np.where((usual + 5 < wanted * ODD) & bool(own.maker), 0, shortfall)
    return rounded(names, least_overshoot(columns, base, wanted, least, shortfall, whole=whole))


def on_server(held, fits):
    """The least that each built-in tool added, in requests where nothing else was unseen."""
    least = {}
    for sample, request in held:
        found = counted(request, profiles.profile(sample.family, fits))
        built_in = [without_version(tool.name) for tool in unpacked(request.tools) if tool.built_in]
        if len(built_in) == len(found.unseen) == 1 and built_in[0] in found.unseen[0]:
            added = max(sample.tokens - found.total, 0)
            least[built_in[0]] = min(added, least.get(built_in[0], added))
    return dict(sorted(least.items()))


def stretches(folder):
    """A long run's growth over a few calls at a time, which shows what code and logs cost."""
    run = next(run for run in runs(folder) if run.name == FITTED_RUN)
    family = profiles.family_of(parse(run.model).bare)
    for start, end in pairwise(list(run.tokens)[::CALLS_TOGETHER]):
        if (grown := run.tokens[end] - run.tokens[start]) > 0:
            yield family, Conversation(run.messages[start:end]), grown


def fit(fitting, grown):
    fits = {}
    # Another host may word tools in its own way, so of its requests only plain text is used.
    usable = [
        (sample, replace(from_request(sample.request), model=sample.model))
        for sample in fitting
        if sample.family
        and (
            sample.maker != "Others"
            or sample.category == "text"
            or not profiles.profile(sample.family).maker
        )
    ]
    stated = profiles.stated()
    for family in sorted(stated, key=lambda name: len(list(lineage(name)))):
        if not stated[family].get("fit"):
            continue
        held = [pair for pair in usable if fitted_as(pair[0].family) == family]
        # Plain requests come first, so that a miss on an image is not blamed on the framing.
        for is_plain in (True, False):
            names = [name for name in stated[family]["fit"] if (name not in NOT_PLAIN) == is_plain]
            cases = [
                (sample.family, request, sample.tokens)
                for sample, request in held
                if (sample.category in PLAIN) == is_plain
                and not counted(request, profiles.profile(sample.family, fits)).unseen
            ]
            cases += [case for case in grown if is_plain and fitted_as(case[0]) == family]
            if names and cases:
                found = fit_family(family, names, cases, fits)
                fits[family] = {"tokens": fits.get(family, {}).get("tokens", {}) | found}
    for family, own in stated.items():
        if own.get("maker"):
            held = [pair for pair in usable if pair[0].maker == own["maker"]]
            fits[family]["on_server"] = on_server(held, fits)
    return fits


def cross_validate(fitting, grown, folds=4):
    ratios = {}
    for fold in range(folds):
        fits = fit([sample for sample in fitting if sample.lot % folds != fold], grown)
        for sample in fitting:
            if sample.lot % folds == fold and sample.family and sample.category in PLAIN:
                found = counted(from_request(sample.request), profiles.profile(sample.family, fits))
                ratios.setdefault(sample.maker, []).append(found.total / sample.tokens)
                if found.total < sample.tokens:
                    print(f"  {found.total} for {sample.tokens}: {sample.model} {sample.source}")
    for maker, held in ratios.items():
        print(f"{maker}: {sum(r < 1 for r in held)} of {len(held)} low, median {median(held):.3f}")


if __name__ == "__main__":
    fitting = [sample for sample in samples(sys.argv[1]) if not sample.is_held_out]
    grown = list(stretches(sys.argv[1]))
    if "--cross-validate" in sys.argv:
        cross_validate(fitting, grown)
    else:
        saved = {"as_of": str(date.today()), "profiles": fit(fitting, grown)}
        write_atomically(profiles.FITTED, json.dumps(saved, indent=1) + "\n")
