"""TOML files, and the options for a reference, tolerances, limits and members."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import spanwatch as sw
from spanwatch.io.writing import write_record

pytestmark = pytest.mark.compiled

TOML = """
title = "North wall"
files = ["wall.csv"]
sensors = ["crack_1", "crack_2"]
loads = ["air"]
[tolerance]
"crack*" = 1
[limits]
crack_2 = { high = 9 }
"""


def wall(names=("crack_1", "crack_2", "air"), days=slice(None)):
    """crack_1 steps 0.5 mm on 2024-03-21. crack_2 opens from 3 mm by 0.02 mm a day."""
    rng = np.random.default_rng(0)
    day = np.arange(0, 160, 0.25)
    air = 10 + 5 * np.sin(day / 3) + rng.normal(0, 1, len(day))
    cracks = np.c_[2 + 0.5 * (day >= 80), 3 + 0.02 * day] + rng.normal(0, 0.02, (len(day), 2))
    times = np.datetime64("2024-01-01T00") + 6 * np.arange(len(day))
    values = np.c_[cracks - 0.01 * air[:, None], air]
    return sw.Record(values[days], times[days], names, ("mm", "mm", "degC"))


@pytest.fixture(autouse=True)
def files(run):
    Path("site").mkdir()
    write_record(wall(), "site/wall.csv")
    Path("site/wall.toml").write_text(TOML)


def flat(outcome):
    return " ".join(outcome.out.split())


def test_a_toml_file_and_options_give_the_library_result(run):
    expected = sw.detect(
        sw.read_record("site/wall.csv", "crack*", "air"),
        tolerance=1,
        limits={"crack_2": sw.Limit(high=9)},
    ).to_dict()
    assert expected["forecasts"]
    assert [change["tolerated"] for change in expected["changes"]] == [True]
    typed = "site/wall.csv --sensors crack* --loads air --tolerance 1 --limits crack_2:high=9"
    for line in ("site/wall.toml", "--config site/wall.toml site/wall.csv", typed):
        assert run(f"detect {line} --json").json == expected


def test_options_prevail_over_the_file(run):
    line = "detect site/wall.toml --tolerance crack_1=0.1,crack_2=2 --limits crack_2:low=-1"
    outcome = run(f"{line} --json --fail-on-alarm")
    assert (outcome.status, outcome.json["tolerance"]) == (3, {"crack_1": 0.1, "crack_2": 2})
    assert outcome.json["limits"] == {"crack_2": sw.Limit(-1, 9).to_dict()}


def test_the_summary_tells_small_changes_forecasts_and_breaches(run):
    quiet = run("detect site/wall.toml --fail-on-alarm")
    assert quiet.status == 0
    assert "Changes within tolerance" in quiet.out
    assert "crack_2 reaches 9 mm 2024-1" in flat(quiet)
    loud = run("detect site/wall.toml --limits crack_2:high=5.5 --fail-on-alarm")
    assert loud.status == 3
    assert "crack_2 above 5.5 mm since 2024-05-0" in flat(loud)


def test_a_reference_period_and_members_are_told(run):
    Path("members.csv").write_text("member,crack_1,crack_2\npier,0.25,0\nlintel,0.1,0.4\n")
    out = flat(run("detect site/wall.csv --members members.csv --reference 2024-01-01,2024-03-01"))
    assert all(text in out for text in ("pier", "a sensor's fault (crack_1)", "none of these"))
    assert "readings outside the reference period" in out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--tolerance 0,1", "--tolerance takes"),
        ("--tolerance crack_1=0,1,crack_2=2", "--tolerance takes"),
        ("--tolerance crack_1=0.1mm", "without a unit"),
        ("--tolerance crak=0.1", "crak"),
        ("--limits crack_1=5", "unknown key 'crack_1'"),
        ("--limits crack_1:high=5,crack_2:high=6", "once for each sensor"),
        ("--limits crack_1:high=0,5", "--limits takes"),
        ("--reference 2024", "two dates"),
        ("--members absent.csv", "absent.csv"),
        ("--export site/wall.csv", "would overwrite"),
        ("--export out.xlsx", ".parquet"),
        ("--write-config site/wall.toml", "may hold your edits"),
        ("other.toml", "one TOML file"),
    ],
)
def test_bad_criteria_are_one_line(run, line, cause):
    assert cause in run(f"detect site/wall.toml {line}").error


def test_the_export_holds_the_behaviour_and_no_formula(run):
    write_record(wall(["=1+1", "b;@c", "-air"]), "odd.csv")
    behaviour = sw.detect(sw.read_record("odd.csv", "*", "-air")).behaviour
    for name in ("out.csv", "out.parquet"):
        assert run(f"detect odd.csv --sensors * --loads=-air --export {name}").status == 0
    kept = pl.read_parquet("out.parquet")
    assert kept.drop("unit").equals(behaviour.to_frame())
    text = pl.read_csv("out.csv")
    assert text.select("sensor", "unit").rows()[:2] == [("'=1+1", "mm"), ("b;@c", "mm")]
    assert '"b;@c"' in Path("out.csv").read_text("utf-8")
    np.testing.assert_allclose(text["irreversible"], kept["irreversible"])


@pytest.mark.parametrize("command", ["detect", "monitor new.state"])
def test_unclear_columns_are_settled_by_the_written_file(run, command):
    record = wall()
    write_record(sw.Record(record.values, record.times, ["D1", "D2", "T1"]), "logger.csv")
    asking = run(f"{command} logger.csv --tolerance 0.1 --write-config site/new.toml")
    assert (asking.status, "--write-config" in asking.out) == (4, True)
    assert "# check: " in Path("site/new.toml").read_text()
    result = run(f"{command} site/new.toml --json").json
    assert (result["verdict"], result["tolerance"]["D1"]) == ("changed", 0.1)


def test_a_monitor_follows_its_file_and_options_add_to_it(run):
    first = run("monitor s.state site/wall.toml --json").json
    assert (first["alarm"], first["tolerance"]["crack_1"]) == (False, 1)
    assert run("monitor s.state site/wall.toml --json").json["entries"] == []
    added = run("monitor s.state --limits crack_1:high=2.2 --json").json
    assert (added["alarm"], set(added["limits"])) == (True, {"crack_1", "crack_2"})
    assert sw.Monitor.load("s.state").limits["crack_1"].high == 2.2
    assert run("monitor s.state --dismiss crack_1=seen --fail-on-alarm").status == 0
    Path("site/wall.toml").write_text(TOML.partition("[limits]")[0])
    assert run("monitor s.state site/wall.toml --json --export out.csv").json["limits"] == {}
    assert Path("out.csv").exists()


def test_a_monitor_with_a_file_outlasts_a_renamed_column(run):
    write_record(wall(days=slice(200)), "early.csv")
    write_record(wall(["CM1", "crack_2", "air"], slice(200, 240)), "late.csv")
    run("monitor s.state site/wall.toml early.csv")
    assert "crack_1 is silent" in run("monitor s.state site/wall.toml late.csv").out
    Path("site/wall.toml").write_text(TOML.replace('"crack_1"', '"CM1"'))
    assert "--retire crack_1" in run("monitor s.state site/wall.toml late.csv").error
    mended = run("monitor s.state site/wall.toml late.csv --rename crack_1=CM1 --json")
    assert (mended.status, mended.json["sensors"]) == (0, ["CM1", "crack_2"])


def test_a_fleet_takes_each_structure_s_file_and_shared_settings(run):
    write_record(wall(), "site/plain.csv")
    Path("shared.toml").write_text("tolerance = 0.1")
    rows = run("fleet site --workers 1 --config shared.toml --json").json["rows"]
    assert [(Path(row["name"]).name, row["verdict"]) for row in rows] == [
        ("wall.toml", "drifting"),
        ("plain.csv", "changed"),
    ]
    assert rows[0]["forecast"]["sensor"] == "crack_2"
    outcome = run("fleet site --workers 1 --tolerance 1 --limits crack_2:high=8 --write-config new")
    assert flat(outcome).count("crack_2 reaches 8 mm") == 2
    assert sw.read_config("new/plain.toml").open_record().names == wall().names
