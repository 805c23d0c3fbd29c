from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pytest

import spanwatch as sw
from spanwatch.io.configs.config import Config, TypedEvent
from spanwatch.io.configs.writing import config_text
from spanwatch.records.source import ColumnRole

WHOLE = """
title = "North wall"
files = ["data/*.csv"]
sensors = ["crack*"]
loads = "AIR"
to = 2024-01-03
reference = [2024-01-01, "2024-01-02"]
false_alarm_rate = 0.05
members = "members.csv"
events = [2024-01-02, { time = 2024-01-03T12:00:00, sensors = ["crack 1"], label = "Reset" }]

[tolerance]
"crack*" = 0.1
"Crack 2 [mm]" = 0.2

[limits]
"crack 1" = { high = 5, readings = 2 }

[read]
time_zone = "+01:00"
"""


@pytest.fixture
def read(tmp_path):
    folder = tmp_path / "site [1]"
    (folder / "data").mkdir(parents=True)
    rows = "".join(f"2024-01-0{day} 06:00,{day}.5,2.{day},{day % 3},7\n" for day in range(1, 6))
    (folder / "data/a.csv").write_text(f"time,crack 1 [mm],crack 2 [mm],air [degC],tilt\n{rows}")
    (folder / "members.csv").write_text("member,CRACK 1,crack 2,tilt\npier,1.5,2.5,3.5\n")

    def read(text):
        (folder / "wall.toml").write_text(text, "utf-8")
        return sw.read_config(folder / "wall.toml")

    return read


def test_a_file_gives_the_record_and_the_keywords_from_any_folder(read):
    config = read(WHOLE)
    record = config.open_record()
    assert (record.names, len(record)) == (("crack 1", "crack 2", "air"), 3)
    keywords = config.keywords(record)
    assert [(event.time, event.sensors, event.label) for event in keywords.pop("events")] == [
        (np.datetime64("2024-01-01T23"), (), ""),
        (np.datetime64("2024-01-03T11"), ("crack 1",), "Reset"),
    ]
    assert keywords == {
        "false_alarm_rate": 0.05,
        "reference": (datetime(2023, 12, 31, 23), datetime(2024, 1, 2, 22, 59, 59, 999999)),
        "tolerance": {"crack*": 0.1, "crack 2": 0.2},
        "limits": {"crack 1": {"high": 5, "readings": 2}},
        "members": {"pier": {"crack 1": 1.5, "crack 2": 2.5}},
    }


def test_a_misspelt_sensor_among_the_members_is_never_dropped(read):
    config = read(
        'files = "data"\nsensors = "crack*"\n[members]\npier = { "crack 1" = 1, crak = 2 }'
    )
    record = config.open_record()
    with pytest.raises(sw.InputError, match="crak"):
        sw.detect(record, **config.keywords(record))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("sensor = 'a'", "did you mean 'sensors'"),
        ("[limits]\na = { max = 5 }", "unknown key 'max' in limits.a"),
        ("[limits]\na = 5", "limits.a must be a table"),
        ("[limits]\na = { low = 5, high = 1 }", "limits.a: a limit's low"),
        ("[limits]\na = { high = 1 }\nloads = ['b']", "move it above"),
        ("[tolerance]\na = '0.1 mm'", "without quotes or unit"),
        ("[tolerance]\na = 0,1", "the decimal mark is a point"),
        ("title =\u00a0'a'", "no-break space"),
        ("[tolerance]\ncrack 1 = 0.1", "needs straight quotes"),
        ("[tolerance]\nP1.x = 0.1", '"P1.x" is a name'),
        ("tolerance = nan", "must be a number"),
        ('files = "C:\\data\\a.csv"', "write paths with /"),
        ('files = "data\\new.csv"', "written with /"),
        ("from = '01/02/2024'", "takes a date"),
        ("reference = 2024-01-01", "two dates"),
        ("[[events]]\nlabel = 'x'", "needs a time"),
        ("[read]\ndecimal = ';'", "decimal"),
        ("a = " + "[" * 5000, "nested"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_not_understood_is_refused(read, text, cause):
    with pytest.raises(sw.InputError, match=f"wall.toml.*{cause}"):
        read(text)


def test_later_settings_prevail_entry_by_entry():
    first = Config(title="A", tolerance={"a": 1, "b": 2}, limits={"a": {"low": 0, "high": 5}})
    merged = first.updated(Config(tolerance={"b": 3}, limits={"a": {"high": 6}}))
    assert merged == replace(first, tolerance={"a": 1, "b": 3}, limits={"a": {"low": 0, "high": 6}})


def test_a_written_file_reads_back_whatever_the_names(tmp_path):
    names = ('a "b"\\', "挠度\x7f\n[read]", "c.d")
    config = Config(
        title=names[1],
        files=(str(tmp_path / "a.csv"),),
        sensors=names,
        start=date(2024, 1, 1),
        reference=(date(2024, 1, 1), datetime(2024, 2, 1, 12)),
        events=(TypedEvent(0), TypedEvent(date(2024, 3, 1), names[:1], "x"), tmp_path / "e.csv"),
        tolerance=dict.fromkeys(names, 1e-7),
        limits={names[2]: {"low": -1.5, "readings": 3}},
        members={names[0]: {names[1]: 2.0}},
        read={"separator": "\t", "missing": ["-1"], "time_column": ""},
    )
    roles = [ColumnRole(name, "sensor", "why\nnot", False) for name in (*names, "unused\nx = 1")]
    Path(tmp_path / "a.toml").write_text(config_text(config, tmp_path, roles), "utf-8")
    assert sw.read_config(tmp_path / "a.toml") == config


def test_a_draft_lists_only_what_is_left_out_as_not_used(tmp_path):
    roles = [ColumnRole("d1", "sensor"), ColumnRole("BattV", "housekeeping", "a battery")]
    text = config_text(Config(sensors=("d*",)).with_columns(roles), tmp_path, roles)
    assert [line for line in text.splitlines() if "Not used" in line] == [
        '# Not used: "BattV" (housekeeping: a battery)'
    ]
