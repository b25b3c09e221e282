import numpy as np
import pytest


@pytest.fixture
def random():
    """Makes an array of a shape and a type, with values on both sides of zero."""
    generator = np.random.default_rng(0)

    def make(*shape, dtype=np.float32):
        if dtype is bool:
            return generator.random(shape) < 0.5
        if np.issubdtype(dtype, np.integer):
            return generator.integers(-9, 10, shape).astype(dtype)
        return generator.standard_normal(shape).astype(dtype)

    return make
