"""Run All reaches the end of these lessons, whatever a learner has changed in them."""

import re

from knobs import DIFFERS, LEFT_OUT, NO_RECORDING, turn


def test_start_here():
    shipped, order, window = turn(
        "00_start_here", {}, {"7731": "4242"}, {"window=2048": "window=3000"}
    )
    assert not any(note in shipped.text for note in (DIFFERS, LEFT_OUT, NO_RECORDING))
    assert "read 2,330 tokens" in shipped.text and "counted 2,321" in shipped.text  # 9 apart
    assert "4242" in order.shown_by("message = (") and "7731" not in order.shown_by("def ask")
    assert NO_RECORDING in order.shown_by("def ask")
    assert "against a budget of 2,024" in order.shown_by("cl.Chat(")
    assert NO_RECORDING in window.shown_by("cl.Chat(")


def test_tokens():
    changes = {
        "= [*reported]": '= [*reported, "Guten Tag", "", "我的订单 🫠"]',
        "Where is my order 1042?": "Wo bleibt mein Paket?",
        '"total": 149.90': '"total": 1',
        "Compiling": "<|endoftext|>",
        "range(1000)": "range(3)",
    }
    [run] = turn("01_tokens", changes)
    assert NO_RECORDING in run.shown_by("def tokens_read")
    assert LEFT_OUT in run.shown_by("wrapping = ")
    assert "Guten Tag" in run.shown_by('for name in ["o200k", "cl100k"')
    assert run.shown_by("axes.axvline").startswith("<Figure")  # and no font's warnings
    assert re.search(r"refund +6 +1 +1\n", run.shown_by("measured = "))
    assert "o200k" in run.shown_by("rates = ") and DIFFERS in run.shown_by("log_line = ")


def test_bpe():
    few = {"MERGES = 300": "MERGES = 20", "articles[:10]": "articles[:1]"}
    more = {'"Finnish", "Russian"]': '"Finnish", "Greek", "German"]', '"widest"': '"wildest"'}
    changed, unknown = turn("02_bpe", few | more, few | {'"Finnish"': '"Klingon"'})
    assert DIFFERS in changed.shown_by("hugs = ")
    assert "German" in changed.shown_by("saved = ") and "<Figure" in changed.shown_by("cycle(")
    assert "no text in 'Klingon'. Use one of" in unknown.shown_by("saved = ")
    assert "0 texts differ" in unknown.shown_by("def encode")


def test_bytes_and_languages():
    changes = {
        "Khi khách hàng": "Lúc người mua",
        'composed = "Tiếng Việt"': 'composed = "Ångström"',
        '["cl100k", lesson.model]': '["cl100k", "gpt2", lesson.model]',
        '"German"': '"Klingon"',
    }
    [run] = turn("03_bytes_and_languages", changes)
    sizes = run.shown_by("sizes[name] = ")
    assert NO_RECORDING in sizes and "gpt2" in sizes
    assert "ByteInspector: " in run.shown_by('ByteInspector("')
    assert "<Figure" in run.shown_by("ranked = ")


def test_cost_and_latency():
    rounds, others, cramped = turn(
        "06_cost_and_latency",
        {"2000, 300, 200, 200": "2000, 300, 200, 100"},
        {
            "2000, 300, 200, 200": "0, 50, 10, 1",
            'models = ["claude-haiku-4-5"': 'models = ["my-own-model", "gpt-4o-mini"',
            ', "gpt-4o-mini"]': "]",
            "[4096, 4096, 8192, 8192, 4096]": "[4096, 4096, 4096]",
            "(100, 200, 400, 800)": "(50, 75)",
        },
        {"LIMIT = 16_000": "LIMIT = 100", '"request.json"': '"absent.json"'},
    )
    assert DIFFERS in rounds.shown_by("transcript = ")
    assert "$0.13" in rounds.shown_by("transcript = ")
    assert LEFT_OUT not in rounds.text and NO_RECORDING not in rounds.text
    assert NO_RECORDING in others.shown_by("windows = ")  # not another series' times
    assert LEFT_OUT in others.shown_by("waits = ") and "CostCurve: " in others.text
    assert "Raise the limit" in cramped.shown_by("plan = ")
    assert "absent.json" in cramped.shown_by("my_calls = ")


def test_lost_in_the_middle():
    larger, beyond = turn(
        "10_lost_in_the_middle",
        {"[20, 80], 2": "[20, 80, 160], 8"},
        {"[20, 80], 2": "[300], 1", "locker_list(80": "locker_list(30", "4417": "1234"},
    )
    assert "160    14 of 24" in larger.shown_by("quick = ")
    assert "the whole list" in larger.shown_by("remedies = ") and LEFT_OUT not in larger.text
    assert NO_RECORDING in beyond.shown_by("quick = ")
    assert "160" not in beyond.shown_by("quick = ")
    assert "HeatMap: The full run" in beyond.text
    assert NO_RECORDING in beyond.shown_by("found = ")
