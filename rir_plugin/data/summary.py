"""The account of a reading: what was found, merged and left out."""

from typing import Any

Summary = dict[str, Any]


def describe_losses(summary: Summary) -> str:
    """The counts of what was skipped, merged, dropped or negative, where they are not 0."""
    kinds = ("skipped", "merged", "dropped", "ids", "negative")
    counts = {name: count for name, count in summary.items() if name.startswith(kinds) and count}
    rule = {"sum": " (added up)", "latest": " (the latest counts)"}.get(
        summary.get("repeats", ""), ""
    )
    return ", ".join(
        f"{name.replace('_', ' ')}: {count:,}{rule * (name == 'merged_repeats')}"
        for name, count in counts.items()
    )
