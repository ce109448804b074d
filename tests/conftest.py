import pytest
from hypothesis import settings
from toys import DATA, SST2

import whyword

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if {"distilbert", "distilbert32", "chromium"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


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
