"""HoloDirect's physics, which needs Julia but none of its packages."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from holohybrid.engines.branes import Outcome
from holohybrid.files.runs import save_potential
from holohybrid.potentials import formula as formulas
from holohybrid.potentials.family import family

PACKAGE = Path(__file__).parents[1] / "julia" / "HoloDirect"
JULIA = shutil.which("julia")

pytestmark = pytest.mark.skipif(JULIA is None, reason="there is no julia on the PATH")


def julia(*arguments: object) -> str:
    command = [JULIA, "--startup-file=no", *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def with_physics(code: str, *arguments: object) -> str:
    physics = PACKAGE / "src" / "physics" / "Physics.jl"
    return julia("-O0", "-e", f"include(popfirst!(ARGS)); {code}", physics, *arguments)


def test_physics():
    assert "Pass" in julia(PACKAGE / "test" / "physics.jl")


def test_outcomes_are_those_of_python():
    code = 'for o in instances(Physics.Outcome); println(Int(o), o, ": ", Physics.message(o)) end'
    assert with_physics(code).splitlines() == [f"{o.value}{o.name}: {o.message}" for o in Outcome]


def test_julia_reads_the_potential_of_a_run(tmp_path):
    V = family(0.8)
    save_potential(tmp_path, V)
    code = "V = Physics.load_potential(ARGS[1]); print([V.phi_min; V.((0:20) ./ 10)])"
    phi_min, *values = json.loads(with_physics(code, tmp_path))
    assert phi_min == V.phi_min
    np.testing.assert_allclose(values, V(np.arange(21) / 10), rtol=1e-14)


def test_julia_knows_every_word_of_a_formula():
    terms = " + ".join(
        f"{name}(0.5 + phi/1_0.0)/{k}" for k, name in enumerate(formulas._FUNCTIONS, 1)
    )
    V = formulas.formula(f"-3 - +phi² * (pi - e) + 1e-3 * phi**4 * ({terms})")
    code = "print(Float64(Physics.Formula(ARGS)(big(0.75))))"
    assert float(with_physics(code, *V.exact[1:])) == pytest.approx(V(0.75), rel=1e-14)
