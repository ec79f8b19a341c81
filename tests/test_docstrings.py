"""help() tells each argument and the result of every public name, and its examples run."""

import doctest
import importlib
import importlib.util
import inspect
import re

import pytest

PACKAGES = {
    "rir_plugin": "numpy",
    "rir_plugin.adapters.spark": "pyspark",
    "rir_plugin.adapters.recbole": "recbole",
}


def public_names(package):
    if importlib.util.find_spec(PACKAGES[package]) is None:
        pytest.skip("its extra is not installed")
    module = importlib.import_module(package)
    return {name: getattr(module, name) for name in module.__all__}


def with_members(name, target):
    yield name, target
    for member in dir(target) if inspect.isclass(target) else ():
        owner = next(kind for kind in target.__mro__ if member in vars(kind))
        found = getattr(target, member)
        is_ours = owner.__module__.startswith("rir_plugin") and not member.startswith("_")
        if is_ours and (inspect.isroutine(found) or isinstance(found, property)):
            yield f"{name}.{member}", found


def untold(target):
    text = inspect.getdoc(target) or ""
    if not text or "{settings}" in text:
        return ["its purpose"]
    if isinstance(target, property):
        return []
    signature = inspect.signature(target)
    arguments = [name for name in signature.parameters if name != "self"]
    missing = [name for name in arguments if not re.search(rf"(?m)^ +\**{name}: \S", text)]
    has_result = not inspect.isclass(target) and signature.return_annotation is not None
    return missing + ["its result"] * (has_result and "Returns:" not in text)


@pytest.mark.parametrize("package", PACKAGES)
def test_every_argument_and_result_is_told(package):
    members = [m for pair in public_names(package).items() for m in with_members(*pair)]
    assert len(members) > 40
    assert {name: missing for name, target in members if (missing := untold(target))} == {}


def test_the_examples_run():
    runner = doctest.DocTestRunner()
    for name, target in public_names("rir_plugin").items():
        for example in doctest.DocTestFinder().find(target, name):
            runner.run(example)
    assert runner.tries > 30
    assert runner.failures == 0
