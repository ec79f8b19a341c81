import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rir_plugin.data.cuts import later_events


@given(st.lists(st.integers(0, 6), max_size=40), st.floats(0.01, 0.99))
def test_the_cut_is_the_one_between_moments_that_is_nearest_to_the_share(times, share):
    times = np.array(times, float)
    later, sizes = later_events(times, share), [(times >= t).sum() for t in np.unique(times)[1:]]
    assert times[~later].max(initial=-1) < times[later].min(initial=7)
    nearest = min(abs(size - share * len(times)) for size in sizes or [0])
    assert abs(later.sum() - share * len(times)) == pytest.approx(nearest)
