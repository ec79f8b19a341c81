"""A report's labels, as Chromium lays them out."""

from itertools import combinations

from rir_plugin.cli import main
from rir_plugin.experiments.charts import chart
from support.shop import grocer_log

BOXES = """return [...document.querySelectorAll('svg')].map(svg =>
    [svg, ...svg.querySelectorAll('text')].map(part => part.getBoundingClientRect().toJSON()))"""


def overlap(one, other):
    return all(
        max(one[start], other[start]) < min(one[end], other[end])
        for start, end in [("left", "right"), ("top", "bottom")]
    )


def test_labels_stay_apart_and_inside_their_chart(browser, tmp_path):
    log, page = tmp_path / "log.csv", tmp_path / "report.html"
    grocer_log(orders=400).to_csv(log, index=False)
    main(["benchmark", str(log), "--models", "hybrid,rir,als", "--report", str(page)])
    crowded = [
        chart({"a model with a long name " * 3: [(1.1e-4, 1.25e-4), (0.03, 1.3e-4)]}, "x", "y"),
        chart({"narrow": [(1_000_001, 1e6), (1_000_006, 2e7)]}, "x", "y", log_x=False),
    ]
    page.write_text(page.read_text() + "".join(crowded))
    browser.get(page.as_uri())
    charts = browser.execute_script(BOXES)
    assert len(charts) == 4
    for frame, *labels in charts:
        assert not any(overlap(*pair) for pair in combinations(labels, 2))
        assert all(
            frame["left"] <= box["left"] and box["right"] <= frame["right"] for box in labels
        )
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
