"""The layers, the docs' code, the examples, and installs that differ from the usual."""

import ast
import doctest
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import evoxai

ROOT, PACKAGE = Path(__file__).parents[1], Path(evoxai.__file__).parent
LAYERS = [
    {"cli"},
    {"experiments"},
    {"report", "reading"},
    {"persistence", "datasets"},
    {"surrogate"},
    {"network", "fuzzy", "rule_list", "scorecard", "dendritic"},
    {"rule_search", "_model_file"},
    {"rules", "_migration"},
    {"_estimator"},
    {"_model"},
    {"evolution", "tables"},
    {"_core"},
]


def test_imports_point_down_the_layers():
    depth = {name: at for at, names in enumerate(LAYERS) for name in names}
    for path in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("__*.py")):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("evoxai"):
                other = f"{node.module}.{node.names[0].name}".split(".")[1]
                assert other == own or depth[other] > depth[own], f"{path} imports {other}"


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/tutorial.md",
        "docs/decisions.md",
        "docs/search.md",
        "docs/exports.md",
        "docs/comparing.md",
    ],
)
def test_the_docs_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_docstring_examples():
    from evoxai.evolution import _ga

    assert doctest.testmod(_ga) == (0, 1)


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.stem)
def test_examples_run(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    if "imodels" in script.read_text():
        pytest.importorskip("imodels", reason="this example needs imodels, from the test extra")
    runpy.run_path(script, run_name="__main__")
    assert "conditions" in capsys.readouterr().out


FIT = (
    "import evoxai, sklearn.datasets as d; X, y = d.load_iris(return_X_y=True);"
    "assert evoxai.LDNMClassifier(random_state=0).fit(X, y).score(X, y) > 0.9"
)


@pytest.mark.slow
def test_no_writable_folder(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "evoxai", ignore=shutil.ignore_patterns("__pycache__"))
    for package in list(tmp_path.rglob("__init__.py")):
        # A file in the folder's place stops even root from writing there.
        package.with_name("__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], f"{os.devnull}/home")
    subprocess.run([sys.executable, "-c", FIT], env=os.environ | nowhere, cwd=tmp_path, check=True)
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.slow
def test_two_first_runs_at_once_on_a_generic_processor(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_CPU_NAME": "generic"}
    runs = [subprocess.Popen([sys.executable, "-c", FIT], env=environment) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert list(tmp_path.rglob("*.nbi"))
    subprocess.run([sys.executable, "-c", FIT], env=environment, check=True)


@pytest.mark.slow
def test_a_first_run_gives_the_same_models_as_a_later_one(tmp_path):
    script = (
        "from helpers import *; X, y = patients();"
        "print([quick(kind).fit(X, y).predict_proba(X).tolist() for kind in ('network', 'ldnm')])"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", script]
    first, later = (
        subprocess.check_output(command, env=environment, cwd=ROOT / "tests") for _ in range(2)
    )
    assert first == later
