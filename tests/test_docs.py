"""The manual's `python` and `sh` blocks run. Slow commands are indented instead, and only read."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from holohybrid import cli
from holohybrid.engines.julia import installation, process
from holohybrid.plots import PDF_VARIABLE

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text("utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
JULIA_HOME, JULIA_IS_READY = installation.home(), installation.is_ready()


def examples(language):
    """Each page's blocks in that language, joined, since one may go on from another."""
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    found = {page: "".join(pattern.findall(text)) for page, text in PAGES.items()}
    return [pytest.param(page, code, id=page) for page, code in found.items() if code]


@pytest.fixture
def clone(page, tmp_path, monkeypatch):
    """A folder with what the page's reader has."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    if page == "docs/export.md":
        shutil.copytree(ROOT / "tests/saved_run", tmp_path / "runs/mine")
    if page == "docs/julia.md":
        if not JULIA_IS_READY:
            pytest.skip("Julia is not set up; run `holohybrid setup-julia`")
        monkeypatch.setenv(installation.HOME_VARIABLE, str(JULIA_HOME))
    monkeypatch.setenv(PDF_VARIABLE, "0")  # so that --pdf is undone afterwards
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    process.stop()


@pytest.mark.parametrize(("page", "code"), examples("python"))
def test_the_python_examples_run(clone, code):
    (clone / "example.py").write_text(code, "utf-8")
    runpy.run_path("example.py")  # they assert what the text claims of them


@pytest.mark.parametrize(("page", "code"), examples("sh"))
def test_the_shell_examples_succeed(clone, code):
    for line in code.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert program == "holohybrid"
        assert not cli.app(arguments, standalone_mode=False), line
        if "--out" in arguments:
            assert (clone / arguments[arguments.index("--out") + 1]).exists()


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_option_exists(page):
    commands = typer.main.get_command(cli.app).commands
    for name, rest in re.findall(r"(?:^    |`)holohybrid ([a-z-]+)([^`#\n]*)", PAGES[page], re.M):
        known = {word for p in commands[name].params for word in [*p.opts, *p.secondary_opts]}
        assert set(re.findall(r"--[\w-]+", rest)) <= known | {"--help"}


@pytest.mark.parametrize("page", PAGES)
def test_links_and_pictures_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", PAGES[page], flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", prose):
        assert (path := (ROOT / page).parent / target).exists(), target
        if anchor:
            assert f"# {anchor.replace('-', ' ')}\n" in path.read_text("utf-8").lower()


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if f"({page})" not in PAGES["README.md"]] == ["README.md"]
