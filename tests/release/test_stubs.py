"""The extensions' type stubs."""

import ast
from pathlib import Path

import pytest
from octavo import _native

FOLDER = Path(__file__).parents[2] / "python/octavo/_native"


def public(names):
    return {name for name in names if not name.startswith("_")}


def compare(declaration, real):
    declared = set()
    for node in declaration.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            declared.add(node.name)
        elif isinstance(node, ast.AnnAssign):
            declared.add(node.target.id)
        elif isinstance(node, ast.Assign):
            declared.add(node.targets[0].id)
        if isinstance(node, ast.ClassDef) and hasattr(real, node.name):
            compare(node, getattr(real, node.name))
    assert public(declared) == public(vars(real)), real


@pytest.mark.parametrize("name", _native._EXTENSIONS)
def test_a_stub_declares_just_what_its_extension_has(name):
    compare(ast.parse((FOLDER / f"{name}.pyi").read_text()), getattr(_native, name))
