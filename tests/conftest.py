from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import holohybrid
from holohybrid.engines.julia.installation import HOME_VARIABLE

REFERENCE = Path(__file__).parent / "reference"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _julia_not_set_up(tmp_path_factory):
    """`auto` means the built-in engine, unless a test asks for Julia."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(HOME_VARIABLE, str(tmp_path_factory.mktemp("julia") / "absent"))
        yield


@pytest.fixture(scope="session")
def reference():
    return lambda name: np.genfromtxt(REFERENCE / f"{name}.csv", delimiter=",", names=True)


@pytest.fixture(scope="session")
def rows_of():
    """The (T, S) of a model: all that a reconstruction may see."""

    def rows(model, **options):
        states = holohybrid.direct(model, **options).states
        return states.T, states.S

    return rows
