"""What import-linter can't see: private names across packages."""

import ast
import collections
import re
from pathlib import Path

import pytest

from support.paths import ROOT


def is_private(name):
    return name.startswith("_") and not name.startswith("__")


def names_defined_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif is_of_self(node) and isinstance(node.ctx, ast.Store):
            yield node.attr


def is_of_self(node):
    return isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("self", "cls", "super()")


def foreign_private_names(sources):
    """The uses of a private name that another package defines, in the texts of some modules.

    An attribute's owner is not known without types, so its name must be the using package's alone.
    Only a subclass may reach what it inherits, through `self`, and an override is its base's name.
    """
    trees = {path: ast.parse(text) for path, text in sources.items()}
    statements = [(path, node) for path, tree in trees.items() for node in tree.body]
    classes = {node.name: node for _, node in statements if isinstance(node, ast.ClassDef)}

    def inherited(node):
        bases = [classes.get(ast.unparse(base)) for base in getattr(node, "bases", ())]
        return {name for b in bases if b for name in (*names_defined_in(b), *inherited(b))}

    packages = collections.defaultdict(set)
    for path, node in statements:
        for name in set(names_defined_in(node)) - inherited(node):
            packages[name].add(path.parts[:2])
    foreign = set()
    for path, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and not 0 < node.level <= len(path.parts) - 2:
                foreign |= {(alias.name, str(path)) for alias in node.names}
            elif isinstance(node, ast.Attribute) and not is_of_self(node):
                foreign |= {(node.attr, str(path)) for _ in packages[node.attr] - {path.parts[:2]}}
    return sorted(use for use in foreign if is_private(use[0]))


def test_no_package_uses_a_private_name_of_another():
    paths = [*ROOT.glob("rir_plugin/**/*.py"), *ROOT.glob("adapters/**/*.py")]
    assert len(paths) > 100
    assert foreign_private_names({p.relative_to(ROOT): p.read_text("utf-8") for p in paths}) == []


@pytest.mark.parametrize("use", ["model._state", "model._state = 1", "from ..a.b import _state"])
def test_a_private_name_is_foreign_even_where_its_user_has_one_of_that_spelling(use):
    definition = "class A:\n    def _state(self): ...\n"
    sources = {Path("p/a/b.py"): definition, Path("p/c/d.py"): definition + use}
    assert foreign_private_names(sources) == [("_state", "p/c/d.py")]


# Spark's Python has no public way to a Hadoop file system, or to a Param's default.
UNAVOIDABLE = {"_jvm", "_jsc", "_setDefault"}
PUBLIC = {"_replace", "_asdict", "_fields", "_make", "_exit"}  # of named tuples, and of os


def test_no_private_name_of_a_dependency_is_used_outside_recboles_adapter():
    paths = [*ROOT.glob("rir_plugin/**/*.py"), *ROOT.glob("adapters/[is]*/*.py")]
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    ours, used = set(), set()
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            ours.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            ours.add(node.id)
        elif isinstance(node, ast.Attribute):
            is_own = isinstance(node.ctx, ast.Store) and getattr(node.value, "id", "") == "self"
            (ours if is_own else used).add(node.attr)
        elif isinstance(node, ast.alias):
            used.add(node.name)
    assert {name for name in used - ours if re.match("_[^_]", name)} - PUBLIC == UNAVOIDABLE


def test_every_class_says_what_it_is():
    paths = [*ROOT.glob("rir_plugin/**/*.py"), *ROOT.glob("adapters/**/*.py")]
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    assert len(classes) > 200
    assert [node.name for node in classes if not ast.get_docstring(node)] == []
