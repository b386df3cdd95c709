"""Imports point down the layers, and go through doors."""

import ast
from pathlib import Path

import pytest

import evoxai
from evoxai._core.jit import SHARED_BY_KERNELS

PACKAGE = Path(evoxai.__file__).parent
LAYERS = {
    "evoxai": [
        {"cli"},
        {"_reproductions"},
        {"experiments"},
        {"monitoring"},
        {"report"},
        {"persistence", "datasets"},
        {"surrogate"},
        {"_methods"},
        {"network", "fuzzy", "rule_list", "scorecard", "dendritic"},
        {"_learning", "_storage"},
        {"rules"},
        {"_model"},
        {"evolution", "_tables"},
        {"_core"},
    ],
    "evoxai.rules": [
        {"_parsing", "_front"},
        {"_rule_base", "_scorecard"},
        {"_decisions"},
        {"_exports"},
        {"_evidence", "_reasons", "_counterfactuals"},
        {"_text"},
        {"_model"},
    ],
}


def dotted(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


def is_file(module):
    return PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py").is_file()


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("evoxai"):
            for alias in node.names:
                member = f"{node.module}.{alias.name}"
                yield member if is_file(member) else node.module


IMPORTS = sorted(
    {(dotted(path), module) for path in PACKAGE.rglob("*.py") for module in imported_modules(path)}
)


def part_of(module, package):
    """Return the name of the package's part that holds a module, or None."""
    if not module.startswith(f"{package}."):
        return None
    return module.removeprefix(f"{package}.").split(".")[0]


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_down_the_layers(package):
    depth = {part: level for level, parts in enumerate(LAYERS[package]) for part in parts}
    upward = []
    for importer, imported in IMPORTS:
        own = part_of(importer, package)
        other = part_of(imported, package)
        if own in (None, other, "__init__", "__main__") or other is None:
            continue
        if depth[other] <= depth[own]:
            upward.append((importer, imported))
    assert upward == []


def test_a_private_file_is_imported_only_within_its_folder():
    trespasses = []
    for importer, imported in IMPORTS:
        folder, _, name = imported.rpartition(".")
        is_private_file = name.startswith("_") and is_file(imported)
        if is_private_file and not importer.startswith(f"{folder}."):
            trespasses.append((importer, imported))
    assert trespasses == []


def test_kernels_import_only_what_their_cache_is_keyed_on():
    compiled = {importer for importer, imported in IMPORTS if imported == "evoxai._core.jit"}
    shared = [f"evoxai.{folder.replace('/', '.')}" for folder in SHARED_BY_KERNELS]
    unkeyed = []
    for importer, imported in IMPORTS:
        package = part_of(importer, "evoxai")
        is_keyed = imported.startswith((f"evoxai.{package}", *shared))
        if importer in compiled and package != "cli" and not is_keyed:
            unkeyed.append((importer, imported))
    assert unkeyed == []
