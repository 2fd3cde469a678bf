import subprocess
import sys

import holohybrid
from holohybrid.plots import PDF_VARIABLE


def test_pdf_reaches_a_sweep_s_workers(tmp_path):
    words = ["sweep", "inverse", "phiM=2", "--method", "shoot", "--workers", "1", "--out", tmp_path]
    subprocess.run([sys.executable, "-m", "holohybrid", *words, "--pdf"], check=True)
    pictures = [path.with_suffix(".pdf").read_bytes() for path in tmp_path.rglob("*.png")]
    assert len(pictures) == 2
    for picture in pictures:
        assert picture.startswith(b"%PDF")
        assert b"/FontFile2" in picture
        assert b"/Type3" not in picture

    holohybrid.sweep("direct", "phiM=2", workers=1, out=tmp_path)
    assert not (tmp_path / "phase_diagram.pdf").exists()  # it would show the earlier sweep


def test_a_figure_writes_only_the_file_that_is_named(tmp_path, monkeypatch):
    monkeypatch.delenv(PDF_VARIABLE, raising=False)
    figure = holohybrid.direct("phiM=2", points=20).plot()
    figure.savefig(tmp_path / "a.png")
    figure.savefig(tmp_path / "b.pdf")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.png", "b.pdf"]
