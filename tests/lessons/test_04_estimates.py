import datetime
import tomllib

import pytest
from knobs import DIFFERS, turn

import contextlab as cl
from contextlab.files import DATA
from contextlab.teaching.estimates import compare, verdict
from contextlab.tokens.base import Tokenizer
from contextlab.views.estimates import EstimateAgainstTruth


class ByteTokenizer(Tokenizer):
    def _encode(self, text):
        return list(text.encode())

    def _bytes(self, token_id):
        return bytes([token_id])


def test_each_rule_is_set_against_the_count():
    text = "Where is my order 1042?"
    truth, estimates, is_fitted = compare(text, cl.tokenizer("o200k_base"))
    assert (truth, is_fitted) == (8, True)
    assert list(estimates.values()) == [7, 6, 8, 10, 23, cl.estimate(text)]


def test_an_unfitted_tokenizer_gets_the_highest_estimate_and_a_warning():
    text = "Привет, как дела?"
    found = compare(text, ByteTokenizer("mine"))
    assert not found.is_fitted
    assert found.estimates["cl.estimate"] == cl.estimate(text, "any")


@pytest.mark.parametrize(
    ("estimated", "said"),
    [(500, "50% too low"), (999, "1% too low"), (1000, "exact"), (1250, "25% high")],
)
def test_verdict(estimated, said):
    assert verdict(estimated, 1000) == said


def test_the_sample_follows_the_text():
    view = EstimateAgainstTruth({"one": "first", "two": "second"})
    view.sample.value = "two"
    assert view.text.value == "second"
    view.text.value = ""
    assert view.sample.value == "your own"
    assert "Type or paste" in view.drawing.value


def test_no_choice_of_a_sample_loses_what_was_typed():
    view = EstimateAgainstTruth({"one": "first", "two": "second"})
    view.text.value = "mine"
    view.sample.value = "two"
    view.text.value = "second, edited"
    assert (view.sample.value, view.text.value) == ("your own, 2", "second, edited")
    for name, text in {
        "your own": "mine",
        "two": "second",
        "your own, 2": "second, edited",
    }.items():
        view.sample.value = name
        assert view.text.value == text


def test_words_that_are_not_words_beat_the_estimate():
    text = "twas brillig and the slithy toves did gyre and gimble in the wabe"
    truth, estimates, _ = compare(text, cl.tokenizer("o200k_base"))
    assert estimates["cl.estimate"] < 0.95 * truth


def test_every_window_has_a_date_and_a_source():
    stored = tomllib.loads((DATA / "model_windows.toml").read_text(encoding="utf-8"))
    assert stored["models"]["gpt-4o"]["window"] == 128_000
    for model in stored["models"].values():
        assert isinstance(model["as_of"], datetime.date)
        assert model["source"]


def test_the_knobs_turn():
    few, many = turn(
        "04_estimates",
        {"range(180)": "range(2)", "np.arange(40, 2, -1)": "np.arange(40, 20, -1)"},
        {
            "range(180)": "range(900)",
            "0.99)": "0.5)",
            '"gpt-4o"]["window"], 4000': '"gemma3-270m"]["window"], 0',
        },
    )
    assert "fewer than there is room for" in few.text and DIFFERS in few.text
    assert ": sent" in few.shown_by("refused before")
    assert "It does not fit" in many.text and "Window 32,768" in many.text


@pytest.mark.browser
def test_in_the_browser(open_notebook):
    from playwright.sync_api import expect

    view = open_notebook("notebooks/04_estimates.ipynb").run_all().view("EstimateAgainstTruth")
    expect(view.locator(".cl-short")).to_have_count(4)
    view.get_by_label("Sample").select_option("English")
    expect(view.locator(".cl-short")).to_have_count(0)
    text = "<script>alert(1)</script>"
    view.locator("textarea").fill(text)
    expect(view).to_contain_text(f"true count: {cl.tokenizer('o200k_base').count(text)}")
    view.get_by_label("Sample").select_option("ids")
    expect(view.locator("textarea")).not_to_have_value(text)
    view.get_by_label("Sample").select_option("your own")
    expect(view.locator("textarea")).to_have_value(text)
    expect(view.locator("script")).to_have_count(0)
