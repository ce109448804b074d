import dataclasses

import pytest
from msgspec.structs import replace
from toys import logistic

import whyword
from whyword.evaluation.resuming import extend_manifest
from whyword.evaluation.store.folder import FixedSettings, ModelFacts
from whyword.querying.settings import ProbeSettings

# These say where and how a model ran, and may change while a run continues.
DESCRIPTIVE = {"name", "path", "device"}


@pytest.fixture(scope="module")
def manifest():
    return whyword.evaluate(logistic, ["good"], methods=["omission"])._stored.manifest


def test_every_setting_of_a_probe_is_stored():
    # The budget is stored with each method that it binds.
    assert {field.name for field in dataclasses.fields(ProbeSettings)} - {"budget"} <= set(
        FixedSettings.__struct_fields__
    )


@pytest.mark.parametrize(
    ("part", "field"),
    [("fixed", field) for field in FixedSettings.__struct_fields__ if field != "rules"]
    + [("model", field) for field in ModelFacts.__struct_fields__ if field not in DESCRIPTIVE],
)
def test_every_stored_setting_is_compared(manifest, part, field):
    changed = replace(manifest, **{part: replace(getattr(manifest, part), **{field: "other"})})
    with pytest.raises(whyword.WhywordError, match=f"differs in .*{field}"):
        extend_manifest(manifest, changed)
