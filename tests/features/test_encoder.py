"""The kinds of columns, their tokens and their TF-IDF."""

import math
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rir_plugin.features.encoder import Coder
from rir_plugin.features.kinds import kinds_of
from rir_plugin.features.tokens import tokens_of


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["Green tea", "Plum jam", None], "text"),
        (["Home Decor", "Food", "Food", "Food"], "category"),
        ([True, False], "category"),
        (["1|2|3|4", "5|6|7|8"], "tags"),
        (["Drama", "Crime|Drama"], "tags"),
        ([["a"], ["b", "c"]], "tags"),
        ([1.5, None], "number"),
        (pa.array([[0.5, 1]], pa.list_(pa.float32())), "embedding"),
        (["[0.5, -1e-3, 2, 0.1]", None], "embedding"),
        (["0.5|1|2|0.1"], "embedding"),
    ],
)
def test_a_kind_is_inferred_and_can_be_overridden(cells, kind):
    columns = {"A b": pa.array(cells)}
    assert kinds_of(columns, None) == {"A b": kind}
    assert kinds_of(columns, {"a_b": "rules"}) == {"A b": "rules"}
    block = Coder.fitted("A b", kind, columns["A b"])[1]
    assert block.shape[0] == len(cells) and block.shape[1]


@pytest.mark.parametrize(
    ("text", "same", "shared"),
    [
        ("GRÜNER Tee, 500g", "gru\u0308ner", {"grüner"}),
        ("Зелёный чай", "ЧАЙ!", {"чай"}),
        ("हरी चाय", "काली चाय", {"चाय"}),
        ("شاي أخضر", "شاي", {"شاي"}),
        ("有机绿茶500g", "绿茶", {"绿茶", "绿", "茶", "绿 茶"}),
        ("ｺｰﾋｰの", "コーラ", {"コー"}),
        ("ชาเขียว", "ชานม", {"ชา"}),
    ],
)
def test_text_in_any_script_shares_its_words(text, same, shared):
    first, second = (
        set(tokens_of("", pa.array([t]), "text", [])[1].to_pylist()) for t in (text, same)
    )
    assert first & second == shared


@given(st.lists(st.lists(st.sampled_from("abcd"), max_size=4), min_size=1, max_size=6))
def test_tf_idf_is_as_defined_and_unseen_tokens_are_counted(rows):
    cells = pa.array(rows, pa.list_(pa.string()))
    coder, block = Coder.fitted("", "tags", cells)
    for tags, found in zip(rows, block.toarray(), strict=True):
        counts, expected = Counter(tags), np.zeros(len(coder.tokens))
        for tag, count in counts.items():
            rarity = 1 + math.log((1 + len(rows)) / (1 + sum(tag in row for row in rows)))
            expected[coder.tokens.index(tag)] = (1 + math.log(count)) * rarity
        assert_allclose(found, expected / (np.linalg.norm(expected) or 1), rtol=1e-5)
    again, unseen = coder.encoded(pa.array(["|".join([*tags, "z"]) + "|" for tags in rows]))
    assert_allclose(again.toarray(), block.toarray(), rtol=1e-6)
    assert unseen == len(rows)
