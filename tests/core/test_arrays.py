import numpy as np
import pytest

from collision_check.core.base.arrays import columns, gather

VALUES = np.arange(12).reshape(3, 4)


def test_gather_indexes_as_numpy_does():
    places = np.array([[3, 0], [-1, -4]])
    assert np.array_equal(gather(VALUES, places), VALUES[..., places])


@pytest.mark.parametrize("place", [4, -5])
def test_an_index_out_of_range_is_an_error(place):
    with pytest.raises(IndexError):
        gather(VALUES, np.array([0, place]))
    with pytest.raises(IndexError):
        columns(np.array([0, place]), VALUES)
