import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    listed = [
        *project["dependencies"],
        *(line for extra in project["optional-dependencies"].values() for line in extra),
    ]
    declared = {name for line in listed for name in re.findall(r"[a-z][a-z0-9-]+", line)}
    nodes = [node for path in ROOT.glob("src/**/*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    imported = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    imported += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    foreign = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names - {"whyword"}
    providers = packages_distributions()
    assert {providers.get(name, [name])[0].lower().replace("_", "-") for name in foreign} <= declared
