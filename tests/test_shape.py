"""What import-linter can't see: private names across packages."""

import ast
import collections
import re

from support.paths import ROOT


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
