"""The widgets of lessons 1 to 3 say what is true of the learner's own text."""

import pytest
from bs4 import BeautifulSoup
from hypothesis import example, given, settings
from hypothesis import strategies as st

from contextlab.views.bpe import MergeStepper
from contextlab.views.byte_inspector import ByteInspector
from contextlab.views.plots import drawable
from contextlab.views.tokens import TokenExplorer


def drawn(view, selector):
    return [
        found.text for found in BeautifulSoup(view.drawing.value, "html.parser").select(selector)
    ]


def test_a_new_text_opens_on_its_first_page():
    explorer = TokenExplorer("old " * 2000)
    explorer.page.value = 3
    explorer.ids.value = True
    assert "page 3 of 6" in explorer.drawing.value
    explorer.text.value = "new " * 2000
    assert explorer.page.value == 1 and "Tokens 1 to 400" in explorer.drawing.value


def test_the_stepper_merges_indentation():
    stepper = MergeStepper("if a:\n        b\n        c\n        d", merges=100)
    assert "No pair occurs twice within a word" in stepper.drawing.value
    assert drawn(stepper, ".cl-word .cl-piece").count("↵·······") == 3


@pytest.mark.parametrize("name", ["o200k", "mbert", "xlm-r"])
@settings(max_examples=40)
@given(st.text(max_size=30))
@example("Tiếng  Việt unbelievably 🫠 ﬁ①\n")
def test_the_inspector_draws_the_texts_own_bytes(name, text):
    inspector = ByteInspector(text, [name])
    assert bytes.fromhex("".join(drawn(inspector, ".cl-byte"))) == text.encode()
    assert len(drawn(inspector, ".cl-character")) == len(text)


def test_marks_that_a_tokenizer_adds_are_drawn_as_its_own_and_explained():
    inspector = ByteInspector("unbelievably 🫠", ["mbert"])
    names = drawn(inspector, ".cl-token")
    assert names[1].startswith("##") and names[-1] == "[UNK]"
    assert "byte for byte" in inspector.drawing.value
    assert "byte for byte" in TokenExplorer("unbelievably", ["mbert"]).drawing.value
    assert "byte for byte" not in TokenExplorer("unbelievably").drawing.value


def test_no_chip_is_blank_and_a_shared_one_is_explained():
    drawn = TokenExplorer("👩\u200d💻").drawing.value
    assert "U+200D" in drawn and "A dashed box" in drawn
    assert "A dashed box" not in TokenExplorer("plain").drawing.value


def test_a_plots_label_holds_only_what_its_font_can_draw():
    assert drawable("Grüß\nпривет 我的订单 🫠") == "Grüß привет (cjk) (symbol)"
    assert drawable("x" * 35) == "x" * 33 + "…"


def test_one_of_a_thing_is_singular():
    said = BeautifulSoup(TokenExplorer("a").drawing.value, "html.parser").select(".cl-stats > span")
    assert [span.text for span in said][:3] == ["1 token", "1 character", "1 word"]
