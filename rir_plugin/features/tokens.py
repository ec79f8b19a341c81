"""Splits cells into words, tags or classes."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..io.tags import split_tags
from .kinds import numbers_in

# These scripts put no space between words, or join their particles on.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
Tokens = tuple[NDArray, pa.Array]  # each one's row, and its text


def tokens_of(name: str, cells: pa.Array, kind: str, edges: Sequence[float]) -> Tokens:
    """The tokens of a column's cells. `edges` divide numbers into classes."""
    rows = np.arange(len(cells))
    if kind == "number":
        numbers = numbers_in(name, cells, is_fitting=False)
        rows = np.flatnonzero(np.isfinite(numbers))
        return rows, pa.array(np.searchsorted(edges, numbers[rows])).cast(pa.string())
    is_list = pa.types.is_list(cells.type)
    if is_list:
        rows, cells = _flattened(rows, cells)
    texts = pc.utf8_lower(_composed(cells.cast(pa.string())))
    if kind == "tags" and not is_list:
        rows, texts = _flattened(rows, split_tags(texts))
    elif kind == "text":
        texts = pc.replace_substring_regex(texts, f"([{_UNSPACED}]+)", r" \1 ")
        rows, texts = _flattened(rows, pc.split_pattern_regex(texts, r"[^\p{L}\p{N}\p{M}]+"))
        rows, texts = _with_pairs_of_characters(rows, texts)
    texts = pc.utf8_trim_whitespace(texts)
    filled = pc.not_equal(texts, "").fill_null(False).to_numpy(zero_copy_only=False)
    rows, texts = rows[filled], texts.filter(filled)
    return _with_pairs_of_words(rows, texts) if kind == "text" else (rows, texts)


def _with_pairs_of_words(rows: NDArray, words: pa.Array) -> Tokens:
    """Adds the bigrams, which tell one line of products from another."""
    firsts = np.flatnonzero(rows[1:] == rows[:-1])
    pairs = pc.binary_join_element_wise(words.take(firsts), words.take(firsts + 1), " ")
    return np.concatenate([rows, rows[firsts]]), pa.concat_arrays([words, pairs])


def _composed(texts: pa.Array) -> pa.Array:
    """Normalises texts in Python. Arrow's NFKC differs by version, and tokens must not."""
    cells = (text and unicodedata.normalize("NFKC", text) for text in texts.to_pylist())
    return pa.array(cells, pa.string())


def _flattened(rows: NDArray, lists: pa.Array) -> Tokens:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return np.repeat(rows, lengths), lists.flatten()


def _with_pairs_of_characters(rows: NDArray, words: pa.Array) -> Tokens:
    """Replaces each unspaced run by its bigrams. A Han character is a word too."""
    runs = pc.match_substring_regex(words, f"^[{_UNSPACED}]").to_numpy(zero_copy_only=False)
    parts = [
        [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
        + [character for character in run if "\u3400" <= character <= "\u9fff"]
        for run in words.filter(runs).to_pylist()
    ]
    more, pairs = _flattened(rows[runs], pa.array(parts, pa.list_(pa.string())))
    return np.concatenate([rows[~runs], more]), pa.concat_arrays([words.filter(~runs), pairs])
