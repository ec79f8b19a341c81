"""Tags in text, however a shop writes them. Rules and the hybrid read them alike."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_BRACKETED = r"^(\[.*\]|\{[^:]*\})$"  # as JSON, Python and PostgreSQL write a list


def is_named_for_tags(name: str) -> bool:
    return bool(re.search(r"(?i)(tags|categories|genres|keywords|labels|[\W_]ids)\s*$", name))


def holds_tags(name: str, sample: pa.Array) -> bool:
    """Whether some filled cells of text are lists, and not phrases that have a comma."""

    def share(pattern: str) -> float:
        return pc.mean(pc.match_substring_regex(sample, pattern)).as_py()

    if share(r"\|") >= 0.1 or share(_BRACKETED) > 0.5:
        return True
    if is_named_for_tags(name):
        return share("[,;|]") > 0
    if share("[,;]") < 0.1:
        return False
    # Tags are short, and come again in other company.
    parts = pc.utf8_lower(pc.utf8_trim_whitespace(split_tags(sample.unique()).flatten()))
    counts = pc.value_counts(parts).field("counts").to_numpy()
    is_short = pc.mean(pc.count_substring(parts, " ")).as_py() < 2
    return bool(is_short and np.sum(counts[counts > 1]) > 0.6 * len(parts))


def split_tags(texts: pa.Array) -> pa.Array:
    """A list of tags for each cell. Where bars are commoner than commas, only they divide."""
    has_bar, has_comma = (pc.match_substring_regex(texts, marks) for marks in (r"\|", "[,;]"))
    if (pc.sum(has_bar).as_py() or 0) > (pc.sum(pc.and_not(has_comma, has_bar)).as_py() or 0):
        return pc.split_pattern(texts, "|")
    # Inside brackets, a tag in quotes may have a comma.
    tag = r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]+))\s*,?"""
    listed = pc.replace_substring_regex(pc.utf8_slice_codeunits(texts, 1, -1), tag, r"\1\2\3|")
    separated = pc.replace_substring_regex(texts, "[,;]", "|")
    separated = pc.replace_substring(separated, "\\|", ",")  # WooCommerce escapes a tag's comma
    return pc.split_pattern(
        pc.if_else(pc.match_substring_regex(texts, _BRACKETED), listed, separated), "|"
    )
