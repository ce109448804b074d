"""The report's size, the time to write it, and the time until its texts can be searched in Chromium.

python benchmarks/report_size.py imdb.csv.gz --texts 500
"""

import argparse
import shutil
import statistics
import tempfile
import time
import warnings
import zlib
from functools import cache
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import whyword


@cache
def weight(word: str) -> float:
    return zlib.crc32(word.encode()) / 2**32 - 0.5


def model(texts: list[str]) -> np.ndarray:
    """Instant, and every word counts, so that no explanation is small for being mostly zeros."""
    return 1 / (1 + np.exp([-0.3 * sum(map(weight, text.split())) for text in texts]))


def seconds_until_usable(page: Path) -> float:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        times = []
        for _ in range(5):
            tab = browser.new_page()
            started = time.perf_counter()
            tab.goto(page.resolve().as_uri())
            tab.fill("#search", "wonderful")
            tab.evaluate("document.querySelector('#texts .text').open = true")
            tab.wait_for_selector("#texts .shade")
            times.append(time.perf_counter() - started)
            tab.close()
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--texts", type=int, default=500)
    parser.add_argument("--out", type=Path, help="keep the run here, and reuse it next time")
    args = parser.parse_args()
    warnings.simplefilter("ignore", whyword.WhywordWarning)
    data = whyword.read_data(args.data, sample=args.texts)
    methods = ["omission", "lime", "shap", "shapley", "wordsworth"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.out or Path(scratch)
        whyword.evaluate(model, data.texts, data.labels, methods=methods, budget=40, out=folder)
        started = time.perf_counter()
        whyword.load_run(folder).to_html()
        written = time.perf_counter() - started
        page = folder / "report.html"
        shown = page.read_text(encoding="utf-8").count('"segments":')
        print(f"{len(data.texts):,} texts, {shown:,} shown, {len(methods)} methods")
        print(f"size {page.stat().st_size / 1e6:.2f} MB, written from the folder in {written:.1f} s")
        print(f"loaded, searched and a text opened in {seconds_until_usable(page):.2f} s (median of 5)")


if __name__ == "__main__":
    main()
