"""The live array of lesson 8, as a learner uses it."""

import json

import pytest
from arrays import tool_exchange
from browser import jupyterlab
from playwright.sync_api import expect

import contextlab as cl
from contextlab.views.transfer import MAX_BYTES

pytestmark = pytest.mark.browser

LESSON = "notebooks/08_making_room.ipynb"
ATTACK = "<script>alert(1)</script></template><img src=x onerror=alert(2)>"


class Array:
    def __init__(self, notebook):
        self.page, self.view = notebook.page, notebook.run_all().view("LiveArray")
        self.rows = self.view.locator(".cl-message")
        self.fates = self.rows.locator(".cl-badge")

    def press(self, name, within=None):
        (within or self.view).get_by_role("button", name=name, exact=True).click()

    def says(self, text):
        expect(self.view).to_contain_text(text)

    def set_window(self, typed):
        box = self.view.locator(".cl-amount", has_text="Window").get_by_role("textbox")
        box.fill(typed)
        box.press("Enter")

    def upload(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.press("Upload a file")
        chooser.value.set_files(path)


def use_every_strategy(array):
    array.says("Nothing is sent. 1,150 tokens against a budget of 1,000")
    array.press("drop oldest")
    array.says("900 sent")
    array.says("✗ lost: last night")
    array.set_window("1,100")
    array.says("message 3 is a tool result without its call")
    array.press("Reset")
    array.press("truncate")
    expect(array.fates).to_have_text(["sent"] * 2 + ["dropped"] * 2 + ["sent"] * 4)
    array.press("Ask the model")
    expect(array.view.get_by_role("row", name="order 1047?")).to_contain_text("9.5")
    array.rows.nth(3).get_by_label("Pin").check()
    expect(array.fates).to_have_text(["sent"] * 4 + ["dropped"] * 2 + ["sent"] * 2)
    expect(array.view.locator(".cl-recorded")).to_have_count(0)
    array.press("Undo pinning")
    array.press("clip")
    array.says("✗ lost: FLOAT")
    array.rows.nth(5).get_by_text("What is sent of it").click()
    expect(array.rows.nth(5).locator("mark")).to_be_visible()
    box = array.rows.nth(5).locator("textarea")
    expect(box).to_have_css("height", "48px")
    array.view.get_by_label("Tall boxes").check()
    expect(box).not_to_have_css("height", "48px")
    array.press("summarise")
    expect(array.view.locator(".cl-recorded")).to_be_visible()
    array.rows.nth(3).locator("textarea").fill(ATTACK * 10)
    array.says("No model wrote this summary")
    array.press("Reset")


def edit_in_a_narrow_window(array):
    array.page.set_viewport_size({"width": 900, "height": 900})
    array.page.evaluate("jupyterapp.shell.expandLeft()")
    array.press("Add below", array.rows.nth(1))
    expect(array.rows.nth(2).locator("textarea")).to_have_count(1)
    expect(array.rows.nth(2).locator("textarea")).to_be_focused()
    array.page.keyboard.type("Answer in French")
    array.says("1,157 tokens in the request")
    array.press("Delete", array.rows.nth(3))
    array.set_window("8,192")
    array.says("8,192 in the budget")
    array.says("message 3 is a tool result without its call")
    array.press("Undo deleting 3")
    array.says("Valid. It fits as it is")
    assert array.rows.first.locator("textarea").bounding_box()["width"] > 300
    assert array.view.evaluate("view => view.scrollWidth <= view.clientWidth")


def bring_a_request_and_take_it_away(array, folder):
    array.view.get_by_text("Paste or upload").click()
    array.view.get_by_placeholder("JSON or JSONL").fill('[{"role": "user",\n"content": }]')
    array.press("Load what I pasted")
    array.says("line 2")
    messages = [{"role": "user", "content": ATTACK}, *tool_exchange("anthropic", ["a"], ["12 é"])]
    mine = {"model": "claude-haiku-4-5", "max_tokens": 99, "system": "Hi.", "messages": messages}
    (folder / "mine.json").write_text(json.dumps(mine), encoding="utf-8-sig")
    for _ in range(2):
        array.upload(folder / "mine.json")
        expect(array.rows).to_have_count(4)
        array.says(f"{cl.count(mine).total:,} tokens in the request")
        array.press("Delete", array.rows.last)
        expect(array.rows).to_have_count(3)
        array.says("199,901 in the budget")
    array.press("Undo deleting 2")

    array.view.get_by_text("Copy or download").click()
    offer = array.view.get_by_role("group", name="What is sent, for Anthropic's API")
    with array.page.expect_download() as download:
        array.press("Download", offer)
    assert json.loads(download.value.path().read_bytes()) == mine
    array.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    array.press("Copy", offer)
    expect(offer).to_contain_text("Copied")
    assert json.loads(array.page.evaluate("navigator.clipboard.readText()")) == mine
    array.view.get_by_text("Paste or upload").click()


def upload_large_files(array, folder):
    with (folder / "huge.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    array.upload(folder / "huge.json")
    array.says("huge.json is over the limit of 100 MB")
    line = json.dumps({"messages": [{"role": "user", "content": "word " * 2400}] * 5})
    (folder / "large.jsonl").write_text(f"{line}\n" * 200, encoding="utf-8")  # 12 MB
    array.upload(folder / "large.jsonl")
    array.says("Loaded 5 messages")
    expect(array.view.get_by_label("Conversation").locator("option")).to_have_count(200)


def test_a_learner_uses_all_of_it(open_notebook, tmp_path):
    array = Array(open_notebook(LESSON))
    use_every_strategy(array)
    edit_in_a_narrow_window(array)
    bring_a_request_and_take_it_away(array, tmp_path)
    upload_large_files(array, tmp_path)


@pytest.mark.slow
@pytest.mark.live
def test_the_array_answers_while_a_real_model_summarises(live, open_notebook, tmp_path):
    with jupyterlab(tmp_path, OLLAMA_MODEL=live("smollm2-360m")) as address:
        notebook = open_notebook(LESSON, address)
        notebook.page.set_default_timeout(600_000)
        array = Array(notebook)
        array.rows.nth(3).locator("textarea").press_sequentially("The shop is in Cork. ")
        array.press("summarise")
        array.says("writing the summary")
        array.press("truncate")
        array.says("940 sent")
        array.press("summarise")
        expect(array.view.locator(".cl-live")).to_be_visible(timeout=300_000)
        notebook.close()
