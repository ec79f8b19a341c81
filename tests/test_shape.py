"""What import-linter can't see: old module paths, and private names across packages."""

import ast
import collections
import importlib
import re

import pytest

import rir_plugin
from rir_plugin.moved import MOVED
from support.paths import ROOT


@pytest.mark.parametrize("old", MOVED)
def test_a_moved_module_imports_by_its_old_path(old):
    assert importlib.import_module(old) is importlib.import_module(MOVED[old])


def test_public_names_import_from_where_they_were():
    from rir_plugin.adapters.implicit.codes import DPR, DiscreteRIR
    from rir_plugin.adapters.implicit.rir import RIR
    from rir_plugin.data.reading import read_interactions
    from rir_plugin.experiments.metrics import evaluate

    for found in (RIR, DPR, DiscreteRIR, read_interactions, evaluate):
        assert found is getattr(rir_plugin, found.__name__)


def test_no_package_uses_a_private_name_that_only_another_defines():
    defined, used = collections.defaultdict(set), []
    for path in [*ROOT.glob("rir_plugin/**/*.py"), *ROOT.glob("adapters/**/*.py")]:
        package = path.relative_to(ROOT).parts[:2]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            name = (
                getattr(node, "attr", None)
                or getattr(node, "name", None)
                or getattr(node, "id", "")
            )
            if not name.startswith("_") or name.startswith("__"):
                continue
            if isinstance(node, ast.alias) or isinstance(getattr(node, "ctx", None), ast.Load):
                used.append((name, package, path.name))
            else:
                defined[name].add(package)
    assert len(used) > 500
    assert [use for use in used if defined[use[0]] and use[1] not in defined[use[0]]] == []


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
