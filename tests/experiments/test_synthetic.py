import pytest

from rir_plugin.experiments.synthetic import power_law_matrix


def test_generated_data_has_the_size_asked_for_and_no_repeats():
    matrix = power_law_matrix(2000, 900, 40_000)
    assert matrix.nnz == pytest.approx(40_000, rel=0.02)
    matrix.sum_duplicates()
    assert matrix.data.max() == 1
