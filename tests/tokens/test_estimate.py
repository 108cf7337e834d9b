import csv
import io
import json
import os
import subprocess
import sys
from functools import cache
from math import ceil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import contextlab as cl
from contextlab.context.messages import pieces
from contextlab.errors import BadInput, UnknownModel
from contextlab.tokens.estimate import pairs, weights
from contextlab.tokens.estimate.accuracy import accuracy
from contextlab.tokens.estimate.calibrate import CORPUS, calibrate
from contextlab.tokens.estimate.characters import features
from contextlab.tokens.estimate.estimator import FAMILIES, FITTED, PUBLIC, estimate, shipped
from contextlab.tokens.estimate.pairs import Pair

OPENAI = ("o200k_base", "cl100k_base")
UNFITTED_SCRIPTS = [
    "ಕನ್ನಡ ಭಾಷೆ",
    "ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ.",
    "ⵜⴰⵎⴰⵣⵉⵖⵜ, ⴰⵣⵓⵍ",
    "བོད་སྐད་",
    "𞤀𞤣𞤤𞤢𞤥 𞤆𞤵𞤤𞤢𞤪",
    "ދިވެހި ބަސް",
    "𠀀𠀁 㐀",
]


@cache
def corpus(part, family):
    return pairs.read(CORPUS / f"{part}.jsonl", "text", family, family)


def measured(known, model):
    return accuracy(known, [cl.estimate(pair.text, model) for pair in known])


def transcript_texts(shared_data):
    files = (shared_data / "transcripts").iterdir()
    messages = (message for file in files for chat in cl.load(file) for message in chat.messages)
    held = (piece for message in messages for piece in pieces(message))
    return {piece.text for piece in held if piece.text and piece.kind not in ("image", "sealed")}


def run(*arguments, cwd):
    command = [sys.executable, "-m", "contextlab", "calibrate", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("family", FITTED)
def test_new_text_is_seldom_too_low_and_not_much_too_high(family):
    found = measured(corpus("test", family), family)
    assert found.too_low <= 0.01 * found.texts
    assert found.median <= 1.25


@pytest.mark.parametrize("family", OPENAI)
def test_real_transcripts(family, shared_data):
    count = cl.tokenizer(family).count
    found = measured([Pair(text, count(text)) for text in transcript_texts(shared_data)], family)
    assert found.texts > 500
    assert found.too_low <= 0.01 * found.texts
    assert found.median <= 1.25


@pytest.mark.live
def test_gemma_against_the_real_vocabulary(gemma, shared_data):
    count = cl.tokenizer(gemma).count
    assert all(count(text) == known for text, known in corpus("test", "gemma"))
    assert all(estimate(text, "gemma") >= count(text) for text in UNFITTED_SCRIPTS)
    found = measured([Pair(text, count(text)) for text in transcript_texts(shared_data)], "gemma")
    assert found.too_low <= 0.01 * found.texts
    assert found.median <= 1.25


@pytest.mark.parametrize("family", OPENAI)
def test_the_corpus_holds_true_counts_and_no_test_text_was_fitted(family):
    count = cl.tokenizer(family).count
    fitted = {*corpus("fit", family), *corpus("noise", family)}
    tested = {*corpus("test", family), *corpus("unseen", family)}
    assert not fitted & tested
    assert all(count(text) == known for text, known in fitted | tested)


@given(st.text(st.characters()) | st.text(st.characters(max_codepoint=127), max_size=600))
def test_the_families_keep_their_order(text):
    found = {family: estimate(text, family) for family in FAMILIES}
    size = len(text.encode("utf-8", "surrogatepass"))
    assert all(type(n) is int and bool(text) == bool(n) for n in found.values())
    assert found["any"] == max(found[family] for family in PUBLIC) <= size


def test_only_claude_may_have_more_tokens_than_bytes(tmp_path):
    (file := tmp_path / "pairs.csv").write_text("text,count\nHello,6\n", encoding="utf-8")
    assert pairs.read(file, family="claude") == [Pair("Hello", 6)]
    with pytest.raises(BadInput, match="more than the text's 5 bytes"):
        pairs.read(file, family="o200k_base")


def test_each_of_claudes_generations_has_its_own_estimate():
    text = "Where is my order? It was promised for Tuesday, and nobody has written since. " * 5
    older, newer = (cl.estimate(text, f"claude-opus-4-{minor}") for minor in (6, 7))
    assert (older, newer) == (estimate(text, "claude-3"), estimate(text, "claude"))
    assert newer > 1.2 * older


@pytest.mark.parametrize("word", ["word ", "the ", "a "])
def test_no_estimate_is_below_the_number_of_words(word):
    tokens = cl.tokenizer("o200k_base").count(word * 9000)
    assert min(estimate(word * 9000, family) for family in FAMILIES) >= tokens == 9001


@given(st.binary(max_size=2000) | st.integers(250, 520).map(lambda n: b"\xff" * n))
def test_the_quick_sum_is_the_sum(data):
    table = bytes(range(256))
    assert weights.Weights(table, table, b"").tokens((data, b"", b"")) == ceil(sum(data) / 100)


@pytest.mark.parametrize("text", UNFITTED_SCRIPTS)
@pytest.mark.parametrize("family", PUBLIC)
def test_a_script_that_was_not_fitted_costs_its_bytes(text, family):
    assert estimate(text * 20, family) == len(text.encode()) * 20


@pytest.mark.parametrize(
    "unit", ["a", "1", " ", "\n", "\t", "=", "\0", "😀", "1 ", "ACGT", "\ud83d"]
)
@pytest.mark.parametrize("family", OPENAI)
def test_long_runs(unit, family):
    assert estimate(unit * 2000, family) >= cl.tokenizer(family).count(unit * 2000)


@pytest.mark.parametrize("given", [None, b"bytes", 3, ["text"]])
def test_only_text_is_estimated(given):
    with pytest.raises(BadInput, match="Expected text"):
        cl.estimate(given)


def test_an_unknown_model_is_refused():
    with pytest.raises(UnknownModel, match="any"):
        cl.estimate("text", "no-such-model")


def test_no_tokenizer_and_nothing_heavy_is_loaded():
    script = """import sys, contextlab as cl
[cl.estimate("héllo", model) for model in ("gpt-4o", "gemma3:1b", "claude-haiku-4-5", "any")]
from tiktoken.registry import ENCODINGS
print(ENCODINGS, {"numpy", "scipy", "transformers", "httpx"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "{} set()"


def test_the_shipped_weights_can_be_fitted_again(tmp_path):
    assert run("--out", "again", cwd=tmp_path).returncode == 0
    for family in FITTED:
        again, kept = weights.read(tmp_path / "again" / f"{family}.json"), shipped(family)
        # Another machine's arithmetic may round a weight the other way.
        for table in ("shapes", "letters", "classes"):
            assert [*getattr(again, table)] == pytest.approx([*getattr(kept, table)], abs=1)
        assert again.scale == pytest.approx(kept.scale, abs=0.015)
        assert again.root == pytest.approx(kept.root, abs=0.15)


def test_a_users_pairs_mend_the_estimate_for_their_tokenizer(tmp_path):
    known, new = corpus("fit", "cl100k_base")[::5], corpus("test", "cl100k_base")
    with (tmp_path / "pairs.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("Prompt", "Tokens"), *known])
    arguments = ("pairs.csv", "--text", "prompt", "--count", "tokens")
    assert run(*arguments, cwd=tmp_path).returncode == 0
    mine = tmp_path / "pairs-weights.json"
    assert measured(new, "o200k_base").too_low > 0.2 * len(new)
    assert measured(new, mine).too_low < 0.02 * len(new)
    assert measured(new, mine).median < 1.6

    counted = cl.count([{"role": "user", "content": new[0].text}], model=mine)
    assert (counted.parts["history"], counted.exact) == (cl.estimate(new[0].text, mine), False)

    before = mine.read_bytes()
    refused = run(*arguments, "--like", "gemma", cwd=tmp_path)
    assert (refused.returncode, mine.read_bytes()) == (2, before)
    assert "--force" in refused.stderr


def test_a_dearer_tokenizer_raises_kinds_of_text_that_the_pairs_lack():
    english = [pair for pair in corpus("fit", "o200k_base") if pair.text.isascii()][:100]
    dearer = [Pair(text, min(2 * count, len(text))) for text, count in english]
    fitted = calibrate(dearer, shipped("o200k_base")).weights
    text = "Привет, как дела? " * 20
    assert fitted.tokens(features(text.encode())) > 1.5 * estimate(text, "o200k_base")


def test_repeats_do_not_make_up_for_too_few_pairs():
    with pytest.raises(BadInput, match="1 different texts are too few"):
        calibrate([Pair("same", 1)] * 100)


def test_a_file_of_weights_is_read_again_when_it_changes(tmp_path):
    path, text = tmp_path / "mine.json", "Привет, как дела? " * 20
    for second, family in enumerate(OPENAI):
        path.write_text(shipped(family).to_json(), encoding="utf-8")
        os.utime(path, (second, second))
        assert cl.estimate(text, path) == estimate(text, family)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "newer contextlab"),
        ('"scale": ', '"scale": -', "is damaged"),
        ('"tab": [', '"tab": [1, ', "is damaged"),
        ('"thai": ', '"thai": 999', "is damaged"),
        ("\n}\n", "", "is damaged"),
    ],
)
def test_damaged_weights(tmp_path, old, new, message):
    path = tmp_path / "mine.json"
    with pytest.raises(BadInput, match="Cannot read"):
        cl.estimate("text", path)
    path.write_text(shipped("gemma").to_json().replace(old, new), encoding="utf-8")
    with pytest.raises(BadInput, match=message):
        cl.estimate("text", path)


PAIRS = [Pair('Say "hi"; then,\nstop\u2028', 9), Pair(" é" * 70_000, 1234)]


def as_csv(separator=",", count="{}", end="\n"):
    out = io.StringIO()
    rows = [("Text", " Count"), *((text, count.format(n)) for text, n in PAIRS), ("", "")]
    csv.writer(out, delimiter=separator, lineterminator=end).writerows(rows)
    return out.getvalue()


SAVED = {
    "plain.csv": as_csv(),
    "excel.csv": "\ufeff" + as_csv(";", "{:,}", "\r\n"),
    "titled.csv": "[draft] Token counts\n\n" + as_csv(count="{:.1f}"),
    "tabs.tsv": as_csv("\t"),
    "lines.jsonl": "\r\n\r\n".join(json.dumps(p._asdict(), ensure_ascii=False) for p in PAIRS),
}


@pytest.mark.parametrize("name", SAVED)
def test_pairs_as_people_save_them(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name].encode())
    assert pairs.read(tmp_path / name) == PAIRS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,count\nfine,1\nhello,1.234", "line 3: the count '1.234'"),
        ("text,count\nhello,0", "line 2: the count '0'"),
        ("text,count\nhi,11", "line 2: 11 tokens is more than the text's 2 bytes"),
        ("text,count\nwell,2,3", "line 2: more cells"),
        ('text,count\n"open,2\n', "a quote is out of place after line 1"),
        ("prompt,tokens\nhi,1", "no header row with the columns"),
        ('{"text": "a", "count": 1}\n{"text": "b"', "line 2: expected one whole JSON object"),
        ('{"text": null, "count": 1}', "line 1: 'text' is not text"),
        ('{"text": "a", "count": true}', "line 1: the count 'True'"),
        ('{"text": "a", "count": 1}\n' * 20_001, "the limit is 20,000"),
    ],
    ids=lambda value: value[:30],
)
def test_damaged_pairs_name_the_line_and_the_cause(tmp_path, content, message):
    (tmp_path / "pairs.txt").write_text(content, encoding="utf-8")
    with pytest.raises(BadInput, match=message):
        pairs.read(tmp_path / "pairs.txt")
