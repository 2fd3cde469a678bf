"""Arguments in the forms that scripts pass them: NumPy's numbers, and floats for counts."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import holohybrid
from holohybrid import InputError

TABLE = Path(__file__).parent / "reference" / "phiM_5.csv"
SAVED_RUN = Path(__file__).parent / "saved_run"


def test_numpy_numbers_are_obeyed_and_saved(tmp_path):
    options = {"delta": np.int64(3), "seed": np.int64(2), "free_uv": np.False_}
    holohybrid.inverse(TABLE, method="shoot", out=tmp_path, **options)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert {name: summary["settings"][name] for name in options} == options
    assert not summary["delta_fitted"]


@pytest.mark.parametrize("count", [np.int64(20), 2e1])
def test_a_count_may_be_any_whole_number(count):
    assert len(holohybrid.direct("phiM=5", points=count).states.T) == 20
    assert len(holohybrid.export(SAVED_RUN, points=count).text.splitlines()) == 21


@pytest.mark.parametrize("value", [2.5, "3", np.nan, np.float64("inf")])
@pytest.mark.parametrize(
    ("job", "words", "option"),
    [
        ("direct", ["phiM=5"], "points"),
        ("inverse", [TABLE], "epochs"),
        ("inverse", [TABLE], "runs"),
        ("inverse", [TABLE], "seed"),
        ("scaling", [], "bootstrap"),
        ("sweep", ["inverse", TABLE], "seeds"),
        ("sweep", ["direct", "phiM=5"], "workers"),
    ],
)
def test_any_other_count_is_refused(job, words, option, value):
    with pytest.raises(InputError, match="whole number"):
        getattr(holohybrid, job)(*words, **{option: value})


@pytest.mark.parametrize("job", ["validate", "load"])
def test_damaged_units_are_named(job, tmp_path):
    run = shutil.copytree(SAVED_RUN, tmp_path / "run")
    summary = json.loads((run / "summary.json").read_text())
    (run / "summary.json").write_text(json.dumps(summary | {"units": {"T": "MeV"}}))
    with pytest.raises(InputError, match=r"run: summary\.json is damaged"):
        getattr(holohybrid, job)(run)
