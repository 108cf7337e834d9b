"""The constants against the providers' own counts. Nothing is ever tuned to pass these."""

import json
import sys
from statistics import median

import pytest

import contextlab as cl
from contextlab.context.hosted import profiles
from contextlab.files import COURSE, DATA

sys.path.append(str(COURSE / "benchmarks" / "counts"))
import refit
import samples
import score

PUBLISHED = json.loads((DATA / "experiments" / "provider_counts.json").read_bytes())


def test_the_constants_are_what_the_command_makes(shared_data):
    fitting = [sample for sample in samples.samples(shared_data) if not sample.is_held_out]
    made = refit.fit(fitting, list(refit.stretches(shared_data)))
    assert made.keys() == profiles.fitted().keys()
    for family, saved in profiles.fitted().items():
        # Solvers may choose differently between two answers that are as good as each other.
        assert made[family]["tokens"] == pytest.approx(saved["tokens"], rel=0.05, abs=1e-3)


def test_the_held_out_requests_meet_the_aims_and_are_as_published(shared_data):
    rows = list(score.scored(shared_data, with_peers=False))
    for maker in score.MAKERS:
        plain = [r for r in rows if r["maker"] == maker and r["category"] in samples.PLAIN]
        low, ratio, _ = score.summary(plain)
        assert len(plain) > 50 and low <= 0.02 * len(plain) and ratio <= 1.15
    media = [r for r in rows if r["category"] in ("image", "pdf/media") and r["kind"] == "estimate"]
    assert len(media) > 15 and 1 <= score.summary(media)[1] < 1.2
    assert [r["contextlab"] for r in rows] == [r["contextlab"] for r in PUBLISHED["requests"]]


def test_both_of_claudes_tokenizers_follow_anthropics_counts_of_code_and_languages():
    scored = score.claudes_scored()
    assert len(scored) == 4
    for rows in scored.values():
        low, ratio, _ = score.summary(rows)
        assert low <= 0.04 * len(rows) and ratio <= 1.15


def test_long_results_of_calls_made_together_are_counted_as_json_strings():
    longest = max(
        (sample for sample in samples.collected_samples() if sample.model == "gpt-4o-mini"),
        key=lambda sample: sample.tokens * (sample.category == "tools"),
    )
    assert longest.tokens == 64_273
    assert 1 <= score.ours(longest).total / longest.tokens < 1.002


def test_whatever_is_called_exact_is(shared_data):
    counted = [(score.ours(sample), sample.tokens) for sample in samples.samples(shared_data)]
    exact = [(ours.total, theirs) for ours, theirs in counted if ours.exact]
    assert len(exact) >= 400 and all(ours == theirs for ours, theirs in exact)


def test_long_runs_grow_as_the_providers_say(shared_data):
    grown = [score.growth(run) for run in samples.runs(shared_data)]
    ratios = [run["contextlab"] / run["provider"] for run in grown]
    assert len(ratios) == 5 and all(1 <= ratio <= 1.2 for ratio in ratios)


def test_geminis_text_follows_gemmas_on_texts_that_it_was_not_fitted_to():
    with (DATA / "estimates" / "test.jsonl").open(encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if len(row["text"]) >= 200]
    ratios = [
        cl.count([{"role": "user", "content": row["text"]}], "gemini-2.5-pro").total / row["gemma"]
        for row in rows
        if "  " not in row["text"]
    ]
    print(len(ratios), sum(ratio < 1 for ratio in ratios), median(ratios), min(ratios))
    assert sum(ratio < 1 for ratio in ratios) < 0.05 * len(ratios) and median(ratios) < 1.3
