import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import holohybrid
from holohybrid import InputError
from holohybrid.files import runs, tables
from holohybrid.files.sources import read_model, read_source

SAVED_RUN = Path(__file__).parent / "saved_run"
T = np.linspace(0.5, 2, 14).round(4)
S = (97 * T**3 - 4.5 * T).round(4)


def text(row="{},{}", head="T,S\n", end="\n"):
    return head + "".join(row.format(t, s) + end for t, s in zip(T, S, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        text(),
        text(head=""),
        text("{}\t{}", ""),
        text("  {}   {}  ", "# T S\n"),
        text(end="\r\r\n"),
        text(end="\r"),
        text(end="\n\n"),
        "\N{BYTE ORDER MARK}" + text(),
        text("{};{}", "T;S\n").replace(".", ","),
        text("{} {}", "").replace(".", ","),
        text('"{}","{}"', '"T","S"\n'),
        text("{1},{0}", "entropy,temperature\n"),
        text("7,{},{},1", "run,T,S,P\n"),
        text(head="Lattice run 3\n\nT,S\n"),
        text("{}D0 {}`16.*^0", ""),
        text("{},{} # checked"),
        text("{},{},checked", "T,S,status\n"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "eos.txt").write_bytes(content.encode())
    data = read_source(tmp_path / "eos.txt")
    np.testing.assert_array_equal([data.T, data.S], [T, S])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("1,90\n2,770\n", "too few rows"),
        (text() + "2.1,oops\n", "line 16: 'oops'"),
        (text(head="T,S\n,9.5\n"), "line 2 has 1"),
        (text(head="T,S\n#DIV/0!,9.5\n"), "line 2: '#DIV/0!'"),
        (text() + "2.1\n", "line 16 has 1 values"),
        (text() + "2.1,-5\n", "line 16: the entropy must be positive"),
        (text() + "2.1,nan\n", "line 16"),
        (text("{},{},1", ""), "no header"),
        (text("{},{},", "T,P,error\n"), "names 3 columns, but the rows have 2"),
        (text(head="T[K],s/T^3\n"), "must include phi and V, or T"),
        (text().encode("utf-16").decode("latin-1"), "not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_the_line_and_cause(tmp_path, content, cause):
    (tmp_path / "eos.txt").write_bytes(content.encode("latin-1"))
    with pytest.raises(InputError, match=cause):
        read_source(tmp_path / "eos.txt")


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(tables.LARGEST_FILE + 1)
    with pytest.raises(InputError, match="limit of 20 MB"):
        read_source(tmp_path / "huge.csv")


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=20))
def test_tables_keep_every_digit(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("table") / "x.csv"
    tables.write_table(path, {"a": values, "b": values[::-1]})
    assert tables.read_table(path).values[:, 0].tolist() == values


def test_a_run_folder_and_its_table_of_V_give_the_same_theory(tmp_path):
    first = holohybrid.direct("phiM=1", out=tmp_path / "run")
    np.testing.assert_array_equal(holohybrid.direct(tmp_path / "run").states.S, first.states.S)
    phi = np.linspace(0, first.potential.phi_min, 400)
    tables.write_table(tmp_path / "V.csv", {"phi": phi, "V": first.potential(phi)})
    T_c = holohybrid.direct(tmp_path / "V.csv").transitions[0].T_c
    assert T_c == pytest.approx(first.transitions[0].T_c, rel=1e-8)


def test_an_existing_folder_is_never_overwritten(tmp_path):
    (tmp_path / "mine.txt").write_text("keep")
    with pytest.raises(InputError, match="already exists"):
        holohybrid.direct("phiM=1", out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]
    names = [runs.claim_new(tmp_path, "direct", "phiM=1").name for _ in range(2)]
    assert names == ["direct-phiM1", "direct-phiM1-2"]


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("version = 1", "version = 2", "newer"), ("centres", "c", "damaged")]
)
def test_a_newer_or_damaged_run_is_refused(tmp_path, old, new, cause):
    content = (SAVED_RUN / runs.POTENTIAL).read_text()
    (tmp_path / runs.POTENTIAL).write_text(content.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_model(tmp_path)


def test_a_run_in_format_1_still_opens():
    from holohybrid.reconstruct.pinn.trained import Trained

    summary = json.loads((SAVED_RUN / runs.SUMMARY).read_text())
    assert summary["format_version"] == 1
    T_c = holohybrid.direct(SAVED_RUN).transitions[0].T_c
    assert T_c == pytest.approx(summary["transitions"][0]["T_c"], rel=1e-7)
    network, V = (
        Trained.from_arrays(runs.read_arrays(SAVED_RUN / runs.WEIGHTS)),
        read_model(SAVED_RUN),
    )
    phi = np.linspace(0, V.phi_max, 20)
    np.testing.assert_allclose(network(phi), V(phi), rtol=1e-12)
