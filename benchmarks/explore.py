"""How quickly `whyword explore` answers in a real browser, and that it stays small. It needs chromium on PATH."""

import json
import shutil
import statistics
import threading
import time
import zlib
from contextlib import contextmanager
from urllib.request import urlopen

import psutil
from harness import reviews_of, run
from playwright.sync_api import sync_playwright
from scipy.special import expit

import whyword
from whyword.data.reader import Dataset
from whyword.explorer.server import PageServer, listen
from whyword.explorer.workbench import Workbench

WORDS = 100
TIMED_TEXTS = 15
ROWS = 100_000
EXPLANATIONS = 1000
# Notes the seconds from the last key to each stage, and every prediction with the text that it stood beside.
WATCH = """() => {
    const stages = { prediction: ".decision bdi", colours: ".words .shade" };
    const field = document.getElementById("first");
    const verdicts = document.getElementById("verdicts");
    const area = document.getElementById("try");
    window.shown = [];
    addEventListener("input", () => Object.assign(window, { lastKey: performance.now(), seconds: {} }), true);
    new MutationObserver(() => {
        // Until the next answer is drawn, the page shows the last one in grey.
        if (area.getAttribute("aria-busy") === "true") return;
        const elapsed = (performance.now() - lastKey) / 1000;
        for (const [stage, selector] of Object.entries(stages)) {
            if (verdicts.querySelector(selector)) seconds[stage] ??= elapsed;
        }
        if (verdicts.textContent.includes("Better method")) seconds.better ??= elapsed;
        const decision = verdicts.querySelector(stages.prediction);
        if (decision) shown.push([field.value, decision.textContent]);
    }).observe(area, { childList: true, subtree: true, attributeFilter: ["aria-busy"] });
}"""


def cheap(texts):
    return expit([sum(zlib.crc32(word.encode()) % 21 - 10 for word in text.split()) / 40 for text in texts])


def hundred_words(args, count):
    reviews = [text.split() for text in reviews_of(args, "test", 20 * count)]
    return [" ".join(words[:WORDS]) for words in reviews if len(words) >= WORDS][:count]


def as_data(texts, labels=None):
    return Dataset(texts, labels, None, None, len(texts), [], list(range(len(texts))))


@contextmanager
def serving(model, data=None):
    server = PageServer(Workbench([model], data=data), listen(0))
    thread = threading.Thread(target=server.serve_until_stopped)
    thread.start()
    try:
        yield server.address
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def browser_tab():
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        tab.set_default_timeout(300_000)
        yield tab


def visit(tab, address):
    tab.goto(address)
    tab.wait_for_selector(".verdict")
    tab.evaluate(WATCH)


def time_last_key(tab, text):
    """The last key comes after a pause, when the text before it is being explained."""
    tab.fill("#first", text)
    tab.wait_for_timeout(400)
    tab.keyboard.press(".")
    tab.wait_for_function("() => seconds.better")
    return tab.evaluate("seconds")


def latency(args):
    """seconds from the last key of 100 words, while other rows are predicted. Targets: prediction 0.3, colours 1.5"""
    model = whyword.load(args.model, precision=args.precision)
    texts = hundred_words(args, 100)
    with (
        browser_tab() as tab,
        serving(model, as_data([f"{row} {texts[row % len(texts)]}" for row in range(5000)])) as address,
    ):
        visit(tab, address)
        timings = [time_last_key(tab, text) for text in texts[:TIMED_TEXTS]]
    for stage in ("prediction", "colours", "better"):
        seconds = [timing[stage] for timing in timings]
        print(f"{stage:11} median {statistics.median(seconds):.2f}, slowest {max(seconds):.2f} ({model.precision})")


def typing(args):
    """fast typing on a model that takes 30 ms a text, and answers with the text's length"""
    asked = []

    def length(texts):
        asked.extend(texts)
        time.sleep(0.03 * len(texts))
        return [float(len(text)) for text in texts]

    text = hundred_words(args, 1)[0][:200]
    with browser_tab() as tab, serving(whyword.load(length, outputs="regression")) as address:
        visit(tab, address)
        for start in range(0, len(text), 40):
            tab.keyboard.type(text[start : start + 40], delay=50)
            # Long enough for an explanation to begin, which the next key makes outdated.
            tab.wait_for_timeout(300)
        tab.wait_for_function("() => seconds.colours")
        shown, seconds = tab.evaluate("[shown, seconds]")
    stale = sum(float(answer) != len(typed) for typed, answer in shown)
    print(f"{len(text)} keys, {len(asked)} queries in all; {stale} of {len(shown)} answers stood beside another text")
    print(f"from the last key to the prediction: {seconds['prediction']:.2f} s")


def rows(args):
    """100,000 rows on a cheap model. Target: the page opens in 2 s once the model is loaded"""
    news = whyword.read_data(args.data / "ag_news.csv.gz").texts
    data = as_data([f"{news[row % len(news)]} {row}" for row in range(ROWS)], [str(row % 2) for row in range(ROWS)])
    model = whyword.load(cheap)
    with browser_tab() as tab:
        started, computed = time.perf_counter(), time.process_time()
        with serving(model, data) as address:
            tab.goto(address)
            tab.wait_for_selector("#row-list .entry")
            print(f"the first rows show after {time.perf_counter() - started:.2f} s")
            print(f"of which the server computed for {time.process_time() - computed:.2f} s")
            tab.evaluate(WATCH)
            seconds = time_last_key(tab, news[0])
            print(
                f"a typed text is predicted in {seconds['prediction']:.2f} s, at: {tab.inner_text('#filling').strip()}"
            )
            tab.wait_for_selector("#filling", state="hidden")
            print(f"all are predicted after {time.perf_counter() - started:.1f} s")
            started = time.perf_counter()
            tab.fill("[name=search]", "prime minister")
            tab.wait_for_selector("#row-list mark")
            print(f"a search takes {time.perf_counter() - started:.2f} s")


def memory(args):
    """the server's memory over 1,000 explanations of different texts of 100 words, on a cheap model. Target: flat"""
    texts = hundred_words(args, 20)
    with serving(whyword.load(cheap)) as address:
        for number in range(1, EXPLANATIONS + 1):
            question = {"text": f"{number} {texts[number % len(texts)]}", "kind": ("quick", "better")[number % 2]}
            for route in ("ask", "screen"):
                with urlopen(
                    f"{address}api/{route}", json.dumps({"question": question, "screen": question}).encode()
                ) as response:
                    response.read()
            if number in (100, 250, 500, EXPLANATIONS):
                print(f"after {number:5,}: {psutil.Process().memory_info().rss / 1e6:.1f} MB")


if __name__ == "__main__":
    run(latency, typing, rows, memory)
