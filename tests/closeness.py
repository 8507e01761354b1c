import numpy as np


def assert_close(ours, expected):
    if isinstance(expected, dict):
        assert ours.keys() == expected.keys()
        for key in expected:
            assert_close(ours[key], expected[key])
    elif isinstance(expected, tuple) or getattr(expected, "dtype", None) == np.dtype(object):
        for pair in zip(ours, expected, strict=True):
            assert_close(*pair)
    elif expected is None:
        assert ours is None
    else:
        assert np.shape(ours) == np.shape(expected)
        np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-9)
