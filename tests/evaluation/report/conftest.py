"""A small run whose texts, classes and methods have names that every format could misread."""

import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, sync_playwright
from samples import CLASSES, LABELS, ODD_NAME, TEXTS, sentiment

import whyword


@pytest.fixture(scope="session")
def run(tmp_path_factory: pytest.TempPathFactory) -> whyword.Run:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", whyword.WhywordWarning)
        return whyword.evaluate(
            whyword.load(sentiment, classes=CLASSES),
            TEXTS,
            LABELS,
            methods=["omission", "shap", whyword.Lime(name=ODD_NAME)],
            k=(1, 3),
            budget=60,
            out=tmp_path_factory.mktemp("run"),
        )


@pytest.fixture(scope="session")
def exported(run: whyword.Run, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("exported")
    run.export(folder)
    return folder


# Playwright keeps an event loop running while it is open, which other tests must not meet.
@pytest.fixture(scope="module")
def chromium() -> Iterator[Browser]:
    path = shutil.which("chromium")
    if path is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def tab(chromium: Browser) -> Iterator[Page]:
    """A tab that fails the test on any console message, script error or request beyond its own file."""
    page = chromium.new_page()
    faults: list[object] = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: None if request.is_navigation_request() else faults.append(request.url))
    yield page
    page.close()
    assert not faults
