"""Time each lesson and widget in real JupyterLab in Chromium, in recorded mode."""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from contextlab.files import DATA
from contextlab.syllabus.outlines import lesson_names

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from browser import Notebook, chromium, jupyterlab

ARTICLES = json.loads((DATA / "texts/udhr.json").read_bytes())
PROSE = " ".join(ARTICLES[name][at] for name in ARTICLES for at in range(30))
WIDGETS = ".jp-OutputArea-output > .cl-view:not(.cl-Checkpoint):not(.cl-Quiz)"

# From the event to the frame after the last change that it causes in the widget's drawings.
REACT = """async (widget, [how, text]) => {
    const shown = query => [...widget.querySelectorAll(query)].filter(e => e.offsetParent);
    let last = null;
    const note = () => last = performance.now();
    const watcher = new MutationObserver(() => requestAnimationFrame(note));
    for (const drawing of widget.querySelectorAll('.widget-html-content'))
        watcher.observe(drawing, {childList: true});
    const started = performance.now();
    if (how === 'typing') {
        const box = widget.querySelector('textarea');
        box.value = text;
        box.dispatchEvent(new Event('input', {bubbles: true}));
    } else if (how === 'slider') {
        const handle = shown('[role=slider]')[0];
        const key = +handle.ariaValueNow > +handle.ariaValueMin ? 'Left' : 'Right';
        handle.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}));
    } else if (how === 'button') {
        const buttons = shown('.widget-toggle-buttons button');
        buttons[(buttons.findIndex(b => b.matches('.mod-active')) + 1) % buttons.length].click();
    } else {
        const menu = shown('select')[0];
        menu.selectedIndex = (menu.selectedIndex + 1) % menu.length;
        menu.dispatchEvent(new Event('change', {bubbles: true}));
    }
    while (performance.now() - (last ?? started) < (last ? 300 : 1500))
        await new Promise(resume => setTimeout(resume, 20));
    watcher.disconnect();
    return last && last - started;
}"""
CONTROLS = {
    "slider": "[role=slider]:visible",
    "button": ".widget-toggle-buttons:visible",
    "menu": "select:visible",
}


def median_and_worst(widget, how, length=0):
    texts = (PROSE[1000 * n :][:length] for n in range(5))
    times = [widget.evaluate(REACT, [how, text]) for text in texts]
    changed = [ms for ms in times if ms]  # A box that waits for a button changes nothing.
    return f"{statistics.median(changed):.0f} / {max(changed):.0f}" if changed else ""


def load_1000_messages(array):
    texts = (PROSE[200 * n :][:200] for n in range(1000))
    messages = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]
    array.get_by_text("Paste or upload").click()
    array.get_by_placeholder("JSON or JSONL").fill(json.dumps(messages))
    array.get_by_role("button", name="Load what I pasted").click()
    array.get_by_text("Loaded 1,000 messages").wait_for()
    array.get_by_role("button", name="Tighten the window").click()  # so that strategies differ
    array.get_by_text("128,000 in the budget").wait_for(state="detached")


def rows(notebook):
    for widget in notebook.page.locator(WIDGETS).all():
        widget.scroll_into_view_if_needed()
        name = widget.get_attribute("class").rpartition("cl-")[2].split()[0]
        how = next((how for how, query in CONTROLS.items() if widget.locator(query).count()), None)
        control = median_and_worst(widget, how) if how else ""
        types = widget.locator("textarea").count()
        typing = [median_and_worst(widget, "typing", n) if types else "" for n in (300, 100_000)]
        if control or any(typing):
            yield name, control, *typing
        if name == "LiveArray":
            load_1000_messages(widget)
            timed = (median_and_worst(widget, "button"), median_and_worst(widget, "typing", 300))
            yield "LiveArray, 1,000 messages", *timed, ""


if __name__ == "__main__":
    print("| Lesson | Run all, s | Widget | Control, ms | Typing, ms | 100,000 characters, ms |")
    print("|---" * 6 + "|")
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        jupyterlab(Path(folder), CONTEXTLAB_MODE="recorded") as address,
    ):
        for lesson in (n for n in lesson_names() if n.startswith(tuple(sys.argv[1:] or [""]))):
            notebook = Notebook(browser, address, f"notebooks/{lesson}.ipynb")
            started = time.perf_counter()
            notebook.run_all()
            first = f"{lesson[:2]} | {time.perf_counter() - started:.1f}"
            for row in rows(notebook):
                print(f"| {first} | {' | '.join(row)} |", flush=True)
                first = " | "
            notebook.close()
