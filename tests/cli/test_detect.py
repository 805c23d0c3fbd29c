import shlex
from pathlib import Path

import numpy as np
import pytest

import spanwatch as sw
from spanwatch.io.records import reading as records
from spanwatch.io.writing import write_record

pytestmark = pytest.mark.compiled


def renamed(names):
    record = sw.simulate.bridge(0.02, step_hours=3)
    write_record(
        sw.Record(record.values, record.times, [*names, *record.names[len(names) :]]), "odd.csv"
    )


def test_demo_ends_on_both_verdicts(run):
    status, out, _ = run("demo")
    *_, healthy, damaged = out.split("\n\n")
    assert status == 0
    assert healthy.startswith("Healthy bridge: no change")
    assert damaged.startswith("Damaged bridge: changed")
    assert "stay 78" in damaged


def test_the_summary_says_when_which_and_how_much(run):
    status, out, err = run("detect damaged.csv")
    assert (status, err) == (0, "")
    assert out.startswith("Verdict: changed\n")
    assert all(text in out for text in ("change from 2011-07-01", "NL", "±", "mm", "sensor"))


def test_json_is_the_library_result_and_stands_alone(run):
    outcome = run("detect damaged.csv --json --report out.html --plot out.svg --title Ponte")
    assert outcome.json == sw.detect(sw.read_record("damaged.csv")).to_dict()
    assert outcome.err == "spanwatch: wrote out.svg\nspanwatch: wrote out.html\n"
    page = Path("out.html").read_text("utf-8")
    assert all(text in page for text in ("<h1>Ponte</h1>", "B over time", "damaged.csv"))
    assert "<svg" in Path("out.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "status", "verdict"),
    [
        ("healthy.csv", 0, "no change"),
        ("damaged.csv", 3, "changed"),
        ("damaged.csv --to 2011-06-30", 0, "no change"),
        ("damaged.csv --from 2011-07-02", 0, "no change"),
        ("damaged.csv --to 2011-01-11", 4, "inconclusive"),
        ("damaged.csv --events 2011-03-01,2011-07-01", 0, "no change"),
        ("damaged.csv --events 2011-07-01=DH1,DH2,2011-03-01=CL*", 3, "changed"),
    ],
)
def test_exit_status_follows_the_verdict(run, line, status, verdict):
    outcome = run(f"detect {line} --fail-on-alarm --json")
    assert (outcome.status, outcome.json["verdict"]) == (status, verdict)


def test_events_come_from_a_table_too(run):
    Path("works.csv").write_text("date,sensor,label\n2011-07-01,,New stay\n")
    result = run("detect damaged.csv --events works.csv --json").json
    assert (result["verdict"], result["events"][0]["label"]) == ("no change", "New stay")
    assert "Declared events  1" in run("detect damaged.csv --events works.csv").out


def test_typed_times_are_on_the_clock_of_the_file(run):
    period = "--from 2011-02-01 --to 2011-05-31 --events 2011-03-01"
    result = run(f"detect healthy.csv --time-zone +02:00 {period} --json").json
    assert (result["start"], result["end"]) == ("2011-01-31T22:00:00", "2011-05-31T19:00:00")
    assert result["events"][0]["time"] == "2011-02-28T22:00:00"


def test_columns_are_chosen_by_commas_globs_and_names_with_commas(run):
    renamed(["Sag, north", "Air, shade"])
    result = run(
        "detect odd.csv --sensors 'Sag, north,DH*' --sensors NL4 --loads 'Air, shade' --json"
    ).json
    assert result["sensors"] == ["Sag, north", "DH1", "DH2", "NL4"]
    assert result["loads"] == ["Air, shade"]


def test_names_stay_text_in_the_terminal(run, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    renamed(["[bold]a[/x] b", ":smile:", "c\x1b[2Jd"])
    out = run("detect odd.csv --sensors '*'").out
    assert all(text in out for text in ("[bold]a[/x]", ":smile:", r"c\x1b[2Jd"))
    assert "\x1b[2J" not in out


def test_unclear_roles_give_a_line_that_settles_them(run):
    record = sw.simulate.bridge(0.02, step_hours=3)
    write_record(
        sw.Record(record.values[:, 2:6], record.times, ["a", "b", "c", "level"]), "logger.csv"
    )
    asking = run("detect logger.csv --report asking.html")
    assert asking.status == 4
    (line,) = (line for line in asking.out.splitlines() if line.strip().startswith("--sensors"))
    assert "Confirm the columns" in Path("asking.html").read_text("utf-8")
    result = run(f"detect logger.csv {line} --json").json
    assert result["verdict"] != "inconclusive"
    assert ",".join(result["sensors"]) == shlex.split(line)[1]


def test_rows_left_out_are_told(run):
    with Path("healthy.csv").open("a") as file:
        file.write("2011-11-08 00:00:00,1.5,2")
    (note,) = sw.read_record("healthy.csv").notes
    assert note.message in " ".join(run("detect healthy.csv").out.split())


def test_a_large_file_is_scanned_to_the_same_result(run, monkeypatch):
    held = run("detect damaged.csv --json").json
    monkeypatch.setattr(records, "MOST_IN_MEMORY", 100)
    assert not isinstance(records.open_record("damaged.csv"), sw.Record)
    scanned = run("detect damaged.csv --json").json
    assert [change["onset"] for change in scanned["changes"]] == [held["changes"][0]["onset"]]
    np.testing.assert_allclose(scanned["separation"], held["separation"])


def test_the_summary_alone_needs_no_clustering(run, monkeypatch):
    clustered = run("detect damaged.csv --method ward")
    monkeypatch.delattr("spanwatch.static.clustering.clusters.SensorRows")
    assert run("detect damaged.csv") == clustered
    assert "Verdict: changed" in clustered.out
    assert "workers" in run("detect damaged.csv --workers 0").error
