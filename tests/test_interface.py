"""An editor can complete, describe and check every public call."""

import doctest
import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

import whyword
from whyword.explainers.catalogue import METHODS
from whyword.explainers.contract import Method
from whyword.metrics.catalogue import METRICS
from whyword.options import MethodName, MetricName, RemovalName
from whyword.querying.settings import INFILL, REMOVALS

ROOT = Path(__file__).parents[1]
EXPORTS = {name: getattr(whyword, name) for name in whyword.__all__}
CLASSES = {name: export for name, export in EXPORTS.items() if inspect.isclass(export)}
BUILT_BY_USERS = [name for name, kind in CLASSES.items() if issubclass(kind, Method)]
BUILT_BY_USERS += ["Imported", "Prompted", "Scores"]


def parameters_of(call):
    return [name for name in inspect.signature(call).parameters if name != "self"]


def public_calls():
    """Every function, every class that users build, and every method that takes arguments."""
    calls = {name: export for name, export in EXPORTS.items() if name not in CLASSES or name in BUILT_BY_USERS}
    # Of a model, only this method is public.
    calls["Model.predict"] = whyword.Model.predict
    for class_name in CLASSES.keys() - {*BUILT_BY_USERS, "Model"}:
        for name, method in inspect.getmembers(CLASSES[class_name], inspect.isfunction):
            is_public = name == "__call__" or not name.startswith("_")
            if is_public and parameters_of(method):
                calls[f"{class_name}.{name}"] = method
    return dict(sorted(calls.items()))


CALLS = public_calls()


def sections_of(call):
    _, *titles_and_bodies = re.split(r"^(\w+)\n-{3,}\n", inspect.getdoc(call) or "", flags=re.MULTILINE)
    return dict(zip(titles_and_bodies[::2], titles_and_bodies[1::2], strict=True))


@pytest.mark.parametrize("name", CALLS)
def test_a_public_call_describes_its_parameters_and_result_and_has_an_example(name):
    call = CALLS[name]
    sections = sections_of(call)
    entries = [line.partition(" : ")[0] for line in sections["Parameters"].splitlines() if line[:1].strip()]
    described = [parameter.strip() for entry in entries for parameter in entry.split(",")]
    assert sorted(described) == sorted(parameters_of(call))
    if inspect.isfunction(call) and inspect.signature(call).return_annotation is not None:
        assert sections["Returns"].strip()
    # pytest runs the examples as doctests.
    assert any(example.want for example in doctest.DocTestParser().get_examples(sections["Examples"]))


def test_the_class_that_a_public_call_returns_is_exported():
    returned = [inspect.signature(call).return_annotation for call in CALLS.values()]
    classes = {kind for kind in returned if inspect.isclass(kind) and kind.__module__.startswith("whyword.")}
    assert classes <= set(CLASSES.values())


@pytest.mark.parametrize(
    ("literal", "catalogue"), [(MethodName, METHODS), (MetricName, METRICS), (RemovalName, [*REMOVALS, INFILL])]
)
def test_a_literal_offers_the_choices_that_exist(literal, catalogue):
    assert set(get_args(literal)) == set(catalogue)


USER_SCRIPT = """\
import numpy as np

import whyword


def length(probe: whyword.Probe, rng: np.random.Generator) -> list[int]:
    probe.under("mask")
    probe.under("msk")  # wrong
    return [len(word) for word in probe.words]


def annotated(probe: whyword.Probe, rng: np.random.Generator) -> whyword.Scores:
    return whyword.Scores([1.0, 2.0], phrases=[(0, 2, 3.0, 0)])


model: whyword.Model = whyword.load("my/model", precision="float32")
print(model.predict(["a good lamp"])[:, 1], model.classes)
data: whyword.Dataset = whyword.read_data("reviews.txt", format="csv")
audit: whyword.Audit = whyword.audit(model, data.texts, data.labels)
explanation = whyword.explain(model, "a good lamp", method=length, removal="delete")
span: whyword.Span = explanation.spans[0][0]
phrase: whyword.Phrase = explanation.phrases[0]
comparison: whyword.Comparison = whyword.compare([explanation])
edit: whyword.Edit = whyword.counterfactual(model, "a good lamp").edits[0]
run = whyword.evaluate(
    model, data.texts, methods=["shap", whyword.Lime(), length, annotated], metrics=["naopc"], judge="mask"
)
verdict: whyword.Verdict = run.verdict(metric="aopc")
training: whyword.Training = whyword.train("cnn", data.texts, [0, 1], out="cnn")

whyword.explain(model, "a good lamp", removal="delet")  # wrong
whyword.explain(model, "a good lamp", method="shapp")  # wrong
whyword.evaluate(model, data.texts, methods=["shapp"])  # wrong
whyword.evaluate(model, data.texts, metrics=["nopc"])  # wrong
whyword.evaluate(model, data.texts, judge="msk")  # wrong
whyword.read_data("reviews.txt", format="cvs")  # wrong
whyword.train("cnnn", data.texts, [0, 1], out="cnn")  # wrong
whyword.plant("cnn", data.texts, [0, 1], out="run", rule="singel")  # wrong
run.verdict(metric="aera")  # wrong
"""

# The stub and numpy are all that the calls need. Reading torch and the like would take a minute.
MYPY_CONFIG = """\
[mypy]
strict = True
mypy_path = {source}
cache_dir = {cache}
follow_imports = skip
follow_imports_for_stubs = True

[mypy-whyword.*,numpy.*,{standard_library}]
follow_imports = silent
"""


@pytest.mark.slow
def test_a_type_checker_accepts_right_calls_and_reports_each_misspelt_choice(tmp_path):
    standard_library = ",".join(f"{name}.*" for name in sorted({*sys.stdlib_module_names, "_typeshed"}))
    config = MYPY_CONFIG.format(source=ROOT / "src", cache=tmp_path / "cache", standard_library=standard_library)
    (tmp_path / "mypy.ini").write_text(config)
    (tmp_path / "script.py").write_text(USER_SCRIPT)
    result = subprocess.run([sys.executable, "-m", "mypy", "script.py"], cwd=tmp_path, capture_output=True, text=True)

    reported = {int(line) for line in re.findall(r"^script.py:(\d+): error", result.stdout, re.MULTILINE)}
    wrong = {number for number, line in enumerate(USER_SCRIPT.splitlines(), start=1) if line.endswith("# wrong")}
    assert reported == wrong, result.stdout + result.stderr
