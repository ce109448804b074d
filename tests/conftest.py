import gc
import os
import shutil
from importlib.metadata import version

import pytest
from hypothesis import settings
from sklearn.feature_extraction.text import HashingVectorizer
from toys import DATA, SST2

import whyword
from whyword.models.sentence_encoder import encoder_for

_SLOW_FIXTURES = {"distilbert", "distilbert32", "browser", "trained", "exported"}

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")
# torch and transformers make a million objects, which Python would search for garbage again and again.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


def pytest_collection_modifyitems(items):
    for item in items:
        # The slow ones need a real model, a browser or training, repeat a test for a rarer architecture,
        # or run a docstring's example.
        family = getattr(item, "callspec", None) and item.callspec.params.get("family")
        is_docstring = isinstance(item, pytest.DoctestItem)
        if is_docstring or _SLOW_FIXTURES & set(item.fixturenames) or family not in (None, "bert", "gpt2", "roberta"):
            item.add_marker(pytest.mark.slow)
        if os.environ.get("FIREFOX") and item.get_closest_marker("chromium"):
            item.add_marker(pytest.mark.skip("Playwright cannot do this in an ordinary Firefox"))


@pytest.fixture(autouse=True)
def tokenizer_class_of_the_releases(request, monkeypatch):
    """The releases' recipes load a tokenizer by themselves, under a class name that transformers 4 lacks."""
    if request.path.name == "test_promises.py" and version("transformers").startswith("4."):
        import transformers

        fast_class = transformers.PreTrainedTokenizerFast
        monkeypatch.setattr("transformers.TokenizersBackend", fast_class, raising=False)


@pytest.fixture(autouse=True)
def words_in_place_of_the_default_encoder(request, monkeypatch):
    """Only slow tests compare live texts with a real encoder."""
    if not request.node.get_closest_marker("slow"):
        by_words = HashingVectorizer(n_features=256).transform
        monkeypatch.setattr(
            "whyword.audits.live.comparison.encoder_for",
            lambda texts, name: encoder_for(texts, name or (lambda some: by_words(some).toarray())),
        )


@pytest.fixture(scope="session")
def distilbert():
    return whyword.load(SST2, device="cpu")


@pytest.fixture(scope="session")
def distilbert32():
    return whyword.load(SST2, precision="float32", device="cpu")


@pytest.fixture(scope="session")
def sentences():
    if not DATA.is_dir():
        pytest.skip("the real data sets are not beside the checkout")
    return whyword.read_data(DATA / "sst2.csv.gz", split="validation").texts


@pytest.fixture(scope="session")
def masked(tmp_path_factory):
    import tiny

    return tiny.save_masked(tmp_path_factory.mktemp("masked"))


# Playwright keeps an event loop running while it is open, which other tests must not meet.
@pytest.fixture(scope="module")
def browser():
    """Chromium, or the Firefox whose path is in FIREFOX."""
    from playwright.sync_api import sync_playwright

    firefox, chromium = os.environ.get("FIREFOX"), shutil.which("chromium")
    if not firefox and not chromium:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        if firefox:
            # This channel drives an ordinary Firefox, and not Playwright's own build.
            yield playwright.firefox.launch(executable_path=firefox, channel="moz-firefox")
        else:
            yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def tab(browser):
    """A tab that fails the test on any console message, script error or request beyond its own file."""
    page = browser.new_page()
    faults = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: None if request.is_navigation_request() else faults.append(request.url))
    yield page
    page.close()
    assert not faults
