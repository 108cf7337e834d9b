import json
from collections import Counter
from itertools import islice, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import contextlab as cl
from contextlab.teaching import bpe
from contextlab.views.bpe import MergeLadder, MergeStepper


def merges(words, n):
    rounds = islice(bpe.training(words), n)
    return [[half.decode() for half in state.rivals[0][0]] for state in rounds]


def test_training_gives_the_published_merges(shared_data):
    reference = json.loads((shared_data / "reference/bpe_toy.json").read_text(encoding="utf-8"))
    wikipedia, *by_words = reference["cases"]
    for case in by_words:
        words = [word.encode() for word in Counter(case["word_counts"]).elements()]
        assert merges(words, len(case["expected_merges"])) == case["expected_merges"]
    *_, last = islice(bpe.training([wikipedia["text"].encode()], 1), wikipedia["n_merges"] + 1)
    assert [piece.decode() for piece in last.opening[0]] == wikipedia["expected_pieces"]


@given(st.text("ab é\n", max_size=40))
def test_every_round_agrees_with_counting_afresh(text):
    words = bpe.words_of(text)
    for state in bpe.training(words, len(words)):
        counts = Counter(pair for word in state.opening for pair in pairwise(word))
        assert b"".join(map(b"".join, state.opening)) == text.encode()
        assert state.tokens == sum(map(len, state.opening))
        best = sorted(counts.items(), key=lambda item: item[::-1], reverse=True)
        assert state.rivals == best[:5]
    assert not counts


@pytest.mark.parametrize("name", ["o200k_base", "cl100k_base"])
@given(text=st.text(min_size=1, max_size=12) | st.text("etaoin shr'1\n", min_size=1, max_size=30))
def test_the_joins_end_in_tiktokens_split(name, text):
    joins = bpe.published_joins(text, name)
    pieces = joins[-1].pieces if joins else list(bpe.spell(text.encode()))
    assert pieces == [token.data for token in cl.tokenizer(name).tokens(text)]


def test_the_stepper_stops_when_no_pair_repeats():
    stepper = MergeStepper("abab", merges=50)
    assert stepper.describe() == "2 tokens after 1 merges: ['ab']"
    assert "nothing more to learn" in stepper.drawing.value


@pytest.mark.parametrize("view", [MergeStepper, MergeLadder])
def test_odd_text_is_drawn_without_replacement_characters(view):
    assert "‹e4›" in view("世界 世界").drawing.value
    assert "�" not in view("世界 世界").drawing.value
    assert "Only the first" in view("word " * 20_000).drawing.value
    for text in ("", " ", "\ud83d"):
        assert view(text).drawing.value


@pytest.mark.browser
def test_in_the_browser(open_notebook):
    from playwright.sync_api import expect

    notebook = open_notebook("notebooks/02_bpe.ipynb").run_all()
    stepper = notebook.view("MergeStepper")
    expect(stepper).to_contain_text("259 entries")
    stepper.get_by_role("button", name="Merge").press("Enter")
    expect(stepper).to_contain_text("260 entries")
    expect(stepper.locator(".cl-new").first).to_have_text("ed")
    stepper.locator("textarea").fill("<script>alert(1)</script>")
    expect(stepper.locator(".cl-word")).to_have_text(["<script>alert(1)</script>"])

    ladder = notebook.view("MergeLadder")
    ladder.locator("input").fill(" government")
    expect(ladder.locator(".cl-new").last).to_have_text("·government")
