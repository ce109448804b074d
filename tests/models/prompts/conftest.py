import pytest
from serving import KEY, serving

import whyword


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with serving() as running:
        yield running


@pytest.fixture
def load(server, tmp_path):
    def load_mock(classes=("bad", "good"), batch_size=None, cache="cache", prompt="Rate: {text}", **options):
        source = whyword.Prompted("mock", prompt, classes, server=server.url, cache=tmp_path / cache, **options)
        return whyword.load(source, batch_size=batch_size)

    return load_mock
