"""A small run whose texts, classes and methods have names that every format could misread."""

import warnings
from pathlib import Path

import pytest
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
