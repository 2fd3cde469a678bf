"""The rules of docs/architecture.md that the source itself can show."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

import holohybrid

ROOT = Path(holohybrid.__file__).parent
SHARED = {"arrays", "checks", "compiling", "errors", "levenberg", "progress", "text"}
# What each package may import, besides itself and the shared modules.
UPSTREAM = {"potentials": set(), "collapse": set()}
UPSTREAM["engines"] = {"potentials"}
UPSTREAM["thermo"] = UPSTREAM["engines"] | {"engines"}
UPSTREAM["reconstruct"] = UPSTREAM["thermo"] | {"thermo"}
UPSTREAM["study"] = UPSTREAM["reconstruct"] | {"reconstruct"}
NUMERICAL = {*UPSTREAM}
UPSTREAM["files"] = UPSTREAM["plots"] = NUMERICAL
UPSTREAM["sweeps"] = NUMERICAL | {"files"}
UPSTREAM["jobs"] = NUMERICAL | {"files", "plots", "sweeps"}
UPSTREAM["cli"] = {"engines", "files", "plots", "jobs"}
UPSTREAM |= {name: set() for name in SHARED}

OUTPUT = {"io", "json", "matplotlib", "pathlib", "rich", "shutil", "subprocess", "typer"}


def sources(part):
    return [*(ROOT / part).rglob("*.py"), *ROOT.glob(f"{part}.py")]


def imported(node):
    """The dotted names that are imported at run time, inside functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert node.level == 0, "imports are absolute"
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child)


def test_every_part_has_its_place():
    parts = {path.relative_to(ROOT).parts[0].removesuffix(".py") for path in ROOT.rglob("*.py")}
    assert parts - {"__init__", "__main__"} == UPSTREAM.keys()


@pytest.mark.parametrize("part", UPSTREAM)
def test_imports_follow_the_data(part):
    for path in sources(part):
        names = imported(ast.parse(path.read_bytes()))
        used = {name.split(".")[1] for name in names if name.startswith("holohybrid.")}
        assert used <= UPSTREAM[part] | SHARED | {part}, path


@pytest.mark.parametrize("part", sorted(NUMERICAL | SHARED))
def test_numerical_code_neither_prints_nor_touches_files(part):
    for path in sources(part):
        if path.parent != ROOT / "engines" / "julia":
            tree = ast.parse(path.read_bytes())
            names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
            assert not names & {"print", "open"}, path
            assert not {name.split(".")[0] for name in imported(tree)} & OUTPUT, path


def test_compiled_code_loads_where_no_cache_can_be_written():
    """Numba is left with only its locator for notebook cells, which finds no folder for a file."""
    nowhere = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    code = "import holohybrid.collapse.montecarlo, holohybrid.engines.adjoint"
    subprocess.run([sys.executable, "-c", code], env=nowhere, check=True)
