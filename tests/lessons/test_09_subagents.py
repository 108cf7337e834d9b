import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from knobs import DIFFERS, turn
from playwright.sync_api import expect

import contextlab as cl
from contextlab.errors import BadInput
from contextlab.teaching import code_tree
from contextlab.teaching.ledger import ledger
from contextlab.teaching.subagents import investigate
from contextlab.views.ledgers import TwoLedgers

SHOP = code_tree.load_tree()

lines = st.lists(st.sampled_from(["x = 1", "", "check(password)", "token"]), max_size=8)
trees = st.dictionaries(st.text("abc- {", min_size=1, max_size=4), lines | st.none(), min_size=1)


def test_a_bare_conclusion_hides_the_missed_file():
    run = investigate(SHOP)
    assert run.found == ["admin.py", "login.py", "passwords.py", "sessions.py"]
    assert run.missed == ["cache.py"]
    assert "cache" not in str(run.caller)
    assert "truncated" not in str(run.caller)


def test_the_report_names_each_gap_and_the_caller_closes_those_it_can():
    run = investigate(SHOP, gaps=True, failing="login.py")
    report = json.loads(run.caller[3]["content"])
    assert report["files_read"] == 29
    assert [*report["truncated_at_line"]] == [
        "cache.py",
        "reports.py",
        "sessions.py",
        "shipping.py",
    ]
    assert (report["failed"], [*report["doubts"]]) == (["login.py"], ["payments.py"])
    assert run.missed == ["login.py"]
    assert "I could not read login.py" in run.caller[-1]["content"]


@given(trees, st.integers(1, 9))
def test_with_gaps_no_readable_file_is_missed_at_any_limit(tree, limit):
    wanted = sorted(path for path, held in tree.items() if "check(password)" in (held or []))
    assert investigate(tree, limit=limit, gaps=True).found == wanted


def test_the_notices_of_the_tool_are_not_taken_for_a_files_words():
    tree = {"long.py": ["x = 1"] * 3, "broken.py": None}
    assert investigate(tree, ["truncated", "cannot"], limit=1).found == []


@pytest.mark.parametrize("words", ["raise except", "raise, except", ["raise", "", "except"]])
def test_a_text_of_words_is_not_searched_letter_by_letter(words):
    run = investigate(SHOP, words, limit=10)
    assert run.caller[1]["content"] == "Which files mention raise or except?"
    assert (len(run.truth), run.missed) == (5, ["baskets.py", "health.py"])


@pytest.mark.parametrize("limit", [1, 10, 2000])
def test_the_ledgers_draw_the_search_that_they_are_given(limit):
    mine = investigate(SHOP, ["raise", "def sign_in"], limit, gaps=True, failing="tax.py")
    assert TwoLedgers(mine).run() == mine


def test_another_search_has_no_doubts_about_authentication():
    assert "Unsure" not in investigate(SHOP, "raise", gaps=True).caller[-1]["content"]


def test_a_ledger_agrees_with_counting_every_request():
    transcript = investigate(SHOP).subagent
    sizes = [cl.count(transcript[:n]).total for n in range(2, len(transcript), 2)]
    assert ledger(transcript)[1:] == (31, 62, sizes[-1], sum(sizes))


def test_a_folder_is_read_as_people_save_it(tmp_path):
    (tmp_path / "windows.py").write_bytes(b"\xef\xbb\xbfa = 1\r\nb = 2\r\n")
    (tmp_path / "latin.py").write_bytes("é = 1".encode("latin-1"))
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv" / "hidden.py").touch()
    assert code_tree.load_tree(tmp_path) == {
        "latin.py": ["é = 1"],
        "windows.py": ["a = 1", "b = 2"],
    }


def test_an_empty_folder_and_a_huge_one_are_refused(tmp_path):
    with pytest.raises(BadInput, match="no folder"):
        code_tree.load_tree(tmp_path / "mistyped")
    with pytest.raises(BadInput, match="No file"):
        code_tree.load_tree(tmp_path)
    for number in range(code_tree.MAX_FILES + 1):
        (tmp_path / f"{number}.py").touch()
    with pytest.raises(BadInput, match="over 500"):
        code_tree.load_tree(tmp_path)


def test_a_thousand_messages_are_all_counted_and_names_stay_text():
    view = TwoLedgers({f"<script>{number}.py": ["password"] for number in range(500)})
    assert "<b>1,002</b> messages" in view.drawing.value
    assert view.drawing.value.count("499.py") == 3  # read, handed off, and told to the user
    assert "<script>" not in view.drawing.value


def test_a_search_with_no_limit_misses_nothing():
    assert "names 5 of the 5 files" in repr(TwoLedgers(investigate(SHOP, limit=None)))
    assert "1 of the 1 file with" in repr(TwoLedgers(investigate(SHOP, "csv", limit=None)))


def test_the_knobs_turn():
    long, short = turn(
        "09_subagents",
        {"READ_LIMIT = 35": "READ_LIMIT = 50", '["raise", "except"]': '"raise"'},
        {
            "READ_LIMIT = 35": "READ_LIMIT = 3",
            "load_tree()": 'load_tree(suffix="login.py")',
            "more_rounds, later = 20": "more_rounds, later = 0",
            "folder = code_tree.SHOP": 'folder = "mistyped"',
        },
    )
    assert "I found 5" in long.shown_by("alone = loop") and DIFFERS in long.text
    assert "names 5 of the 5" in long.shown_by("limit=READ_LIMIT")
    assert repr(TwoLedgers(investigate(SHOP, ["raise"], 10))) in long.shown_by("TwoLedgers(mine)")
    assert "no folder" in short.shown_by("TwoLedgers(mine)")


@pytest.mark.browser
def test_ticking_the_box_finds_the_fifth_file(open_notebook):
    view = open_notebook("notebooks/09_subagents.ipynb").run_all().view("TwoLedgers")
    expect(view).to_contain_text("It misses cache.py")
    expect(view.page.locator(".cl-TwoLedgers").last).to_contain_text("misses baskets.py, health.py")
    view.get_by_label("The hand-off reports its gaps").press("Space")
    expect(view).to_contain_text("names 5 of the 5 files")
    expect(view).to_contain_text("cache.py after line 35")
    view.get_by_label("Look for").fill("<script>alert(1)</script>")
    expect(view).to_contain_text("No file has these words")
    assert view.locator("script").count() == 0
