"""The examples in the docs run, and the page of settings says what the code declares."""

import dataclasses
import importlib.util
import shlex
import sys

import pytest

from rir_plugin import DPR, RIR, DiscreteRIR, HybridRIR
from rir_plugin.cli import main
from rir_plugin.hybrid.settings import HybridSettings
from rir_plugin.settings import plain_values
from support.paths import EXAMPLE, ROOT
from support.shop import shop_items

ELSEWHERE = ("spark.md", "index.md", "live.md")  # the tests of Spark and of the server run these
PAGES = [
    p
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if EXAMPLE.search(p.read_text("utf-8")) and p.name not in ELSEWHERE
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, plays, tmp_path, monkeypatch):
    if page.name == "recbole.md" and importlib.util.find_spec("recbole") is None:
        pytest.skip("the extra [recbole] is not installed")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["example"])
    plays.to_csv("plays.csv", index=False)
    plays[:9].assign(user="zoe").to_csv("today.csv", index=False)
    shop_items(90).assign(item=[f"i{n}" for n in range(90)]).to_csv("items.csv", index=False)
    for language, code in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, {})
        else:
            assert [main(shlex.split(line)[1:]) for line in code.splitlines()] == [0] * code.count(
                "\n"
            )


def settings_table(kind):
    defaults = plain_values(kind())
    rows = [
        f"| `{f.name}` | `{defaults[f.name]!r}` | {f.metadata['check'].expected} "
        f"| {f.metadata['meaning']} |"
        for f in dataclasses.fields(kind)
        if kind is not HybridRIR or f.name in HybridSettings.__annotations__
    ]
    head = [
        f"## {kind.__name__}",
        "",
        "| Setting | Default | Allowed | Meaning |",
        "|---|---|---|---|",
    ]
    return "\n".join([*head, *rows, ""]).replace("`'", '`"').replace("'`", '"`')


@pytest.mark.parametrize("kind", [RIR, HybridRIR, DPR, DiscreteRIR])
def test_the_settings_page_is_current(kind):
    assert settings_table(kind) in (ROOT / "docs/reference/settings.md").read_text("utf-8")
