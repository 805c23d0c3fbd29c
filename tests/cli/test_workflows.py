from pathlib import Path

import numpy as np
import pytest

import spanwatch as sw


def test_simulate_writes_the_library_record(run):
    run("simulate new.parquet --loss 0.1 --onset 2011-01-20 --weeks 3 --temperatures --seed 4")
    run("simulate other.csv --weeks 1 --members stays.csv")
    assert sw.read_members("stays.csv") == sw.simulate.bridge_members()
    loss = sw.simulate.Loss(0.1, "2011-01-20")
    expected = sw.simulate.bridge(loss, weeks=3, temperatures=True, seed=4)
    written = sw.read_record("new.parquet")
    assert (written.names, written.units) == (expected.names, expected.units)
    np.testing.assert_array_equal(written.values, expected.values)
    assert run("simulate new.parquet --weeks 1 --force").status == 0
    assert len(sw.read_record("new.parquet")) == 168


@pytest.mark.compiled
def test_compare_gives_a_row_for_each_combination(run):
    line = "compare healthy.csv --metrics hausdorff --methods ward,average --scores raw"
    line += " --sizes 8 --trials 9 --false-alarm-rate 0.1"
    rows = run(f"{line} --json").json["rows"]
    assert [(row["method"], row["standardised"]) for row in rows] == [
        ("ward", False),
        ("average", False),
    ]
    out = run(f"{line} --plot out.png").out
    assert f"hausdorff, average  {rows[1]['detection']['value']:.0%}" in out
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.compiled
def test_fleet_lists_the_urgent_first_and_outlives_a_bad_file(run):
    Path("broken.csv").write_text("")
    status, out, err = run("fleet . --workers 1 --sensors 'NL*,DH*,CL*'")
    assert (status, err) == (2, "spanwatch: error: 1 file could not be analysed\n")
    assert out.startswith("3 structures: 1 changed, 1 failed, 1 no change\n")
    assert out.index("damaged.csv") < out.index("broken.csv") < out.index("healthy.csv")
    alarmed = run("fleet broken.csv damaged.csv --workers 1 --fail-on-alarm --json")
    assert (alarmed.status, alarmed.json["counts"]) == (3, {"failed": 1, "changed": 1})
