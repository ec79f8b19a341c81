import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from rir_plugin.data import encoding


@given(st.lists(st.lists(st.none() | st.text("ab\0é", max_size=9), max_size=200), max_size=4))
def test_texts_are_numbered_as_a_dictionary_would(monkeypatch, chunks):
    monkeypatch.setattr(encoding, "_ROWS_AT_ONCE", 70)
    column = pa.chunked_array([pa.array(["cut", *c], pa.string())[1:] for c in chunks], pa.string())
    numbers = {}
    expected = [numbers.setdefault(text or "", len(numbers)) for text in column.to_pylist()]
    places, texts = encoding.distinct(column)
    assert (places.tolist(), texts.to_pylist()) == (expected, list(numbers))


def test_the_table_grows_with_many_texts():
    ids = np.random.default_rng(0).integers(200_000, size=300_000)
    column = pa.chunked_array([ids]).cast(pa.large_string())
    places, texts = encoding.distinct(column)
    assert len(texts) == len(set(ids)) and texts.take(places).equals(column.chunk(0))


@given(
    st.sampled_from(
        [(pa.int8(), -128), (pa.int8(), 87), (pa.int64(), -5), (pa.int64(), 2**63 - 41)]
    ),
    st.lists(st.lists(st.integers(0, 40), max_size=60), min_size=1, max_size=3),
)
def test_serial_numbers_are_numbered_up_to_the_ends_of_their_type(monkeypatch, start, chunks):
    monkeypatch.setattr(encoding, "_ROWS_AT_ONCE", 25)
    kind, lowest = start
    column = pa.chunked_array([[lowest + n for n in chunk] for chunk in chunks], kind)
    places, numbers = encoding.distinct(column)
    assert numbers.type == kind and sorted(numbers.to_pylist()) == sorted({*column.to_pylist()})
    assert numbers.take(places).to_pylist() == column.to_pylist()


def test_small_integers_may_span_their_whole_type():
    column = pa.chunked_array([np.tile(np.array([127, -128], np.int8), 100)])
    places, numbers = encoding.distinct(column)
    assert numbers.take(places).equals(column.chunk(0))
