"""Formats, long tables, several files and missing-value codes."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import spanwatch as sw
from tests.io.samples import (
    NAMES,
    TIMES,
    VALUES,
    assert_holds,
    lines,
    notes_of,
    readings,
    save,
    stamps,
)

WIDE = pl.DataFrame({"time": TIMES, **dict(zip(NAMES, VALUES.T, strict=True))})
LONG = WIDE.unpivot(index="time", variable_name="sensor")
ROWS = [WIDE.columns, *WIDE.rows()]


def workbook(path, **sheets):
    formats = {"default_date_format": "dd/mm/yy hh:mm"}
    with xlsxwriter.Workbook(path, formats) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at + 2, 1, row)
    return path


def test_a_workbook_with_a_cover_and_a_list_of_sensors(tmp_path):
    sheets = {"cover": [["Pier 4"]], "empty": [], "places": [["name", "x"], ["north", 1.5]]}
    path = workbook(tmp_path / "a.xlsx", **sheets, data=[["Readings"], [], *ROWS, [], ["end"]])
    record = sw.read_record(path)
    assert_holds(record)
    assert "line 67" in notes_of(record, "text")[0].message


def test_a_workbook_keeps_every_digit(tmp_path):
    values = VALUES * 1.25e-12
    rows = [ROWS[0], *((time, *row) for time, row in zip(TIMES, values, strict=True))]
    rows[5] = (*rows[5][:2], "n/a")
    values[4, 1] = np.nan
    np.testing.assert_allclose(
        sw.read_record(workbook(tmp_path / "a.xlsx", a=rows)).values, values, 1e-14
    )


def test_a_workbook_with_separate_times_and_numbers_as_text(tmp_path):
    values = np.c_[VALUES[:, 0], VALUES[:, 1].round()]
    values[0, 0] = 1.234
    rows = [
        (
            time.date(),
            time.time(),
            f"{a}".replace(".", ",") if n % 2 else a,
            f"{b:,.0f}".replace(",", "."),
        )
        for n, (time, (a, b)) in enumerate(zip(TIMES, values, strict=True))
    ]
    path = workbook(tmp_path / "a.xlsx", a=[("date", "time", *NAMES), *rows])
    assert_holds(sw.read_record(path, decimal=","), values=values)


def test_several_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", spring=ROWS[:31], summer=[ROWS[0], *ROWS[31:]])
    with pytest.raises(sw.InputError, match=r"'spring', 'summer'.*sheet \(--sheet\)"):
        sw.read_record(path)
    with pytest.raises(sw.InputError, match="'autumn' is not"):
        sw.read_record(path, sheet="autumn")
    for sheet in ("Summer", 2, "2"):
        assert_holds(sw.read_record(path, sheet=sheet), TIMES[30:], VALUES[30:])
    assert_holds(sw.read_record(path, sheet="*"))


@pytest.mark.parametrize(
    "time",
    [
        pl.col("time").dt.cast_time_unit("ns"),
        pl.col("time").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"),
        pl.col("time").dt.to_string("%d/%m/%Y %H:%M"),
        pl.col("time").dt.epoch("ms"),
    ],
)
def test_parquet(tmp_path, time):
    WIDE.with_columns(time, ok=True, tags=pl.lit([1, 2])).write_parquet(tmp_path / "a[1].bin")
    assert_holds(sw.read_record(tmp_path / "a[1].bin"))


@pytest.mark.parametrize("start", [b"PAR1", b"PK\x03\x04", b"\x89PNG\r\n\x1a\n\0\0", b"\0" * 9])
def test_a_damaged_file_is_refused(tmp_path, start):
    (tmp_path / "a.dat").write_bytes(start + bytes(range(256)))
    with pytest.raises(sw.InputError, match=r"a\.dat"):
        sw.read_record(tmp_path / "a.dat")


def test_paths_are_local_and_an_existing_name_is_no_pattern(tmp_path):
    save(tmp_path / "a1.csv", lines(values=-VALUES))
    assert_holds(sw.read_record(str(save(tmp_path / "a[1].csv", lines()))))
    with pytest.raises(sw.InputError, match="only local files"):
        sw.read_record(f"file://{tmp_path}/a1.csv")
    for missing in (tmp_path / "b*.csv", [], 3):
        with pytest.raises(sw.InputError):
            sw.read_record(missing)


@pytest.mark.parametrize(
    "table",
    [
        LONG,
        LONG.sort("time", maintain_order=True),
        LONG.sort("time", descending=True, maintain_order=True),
        LONG.rename({"sensor": "Punkt", "value": "Setzung"}),
        LONG.with_row_index("id").with_columns(quality=192, site=pl.lit("A1"), status=pl.lit("ok")),
        LONG.with_columns(sensor_type=pl.col("sensor").str.head(1)),
    ],
)
def test_long_tables(tmp_path, table):
    table.write_csv(tmp_path / "a.csv")
    table.write_parquet(tmp_path / "a.parquet")
    for path in tmp_path.iterdir():
        assert sorted(sw.read_record(path).names) == list(NAMES)
        assert_holds(sw.read_record(path, NAMES))


def test_a_long_table_with_numbered_sensors_and_units(tmp_path):
    north = pl.col("sensor") == "north"
    unit = pl.when(north).then(pl.lit("mm")).otherwise(pl.lit("kN"))
    LONG.select("time", "value", channel=8 - north.cast(int), unit=unit).write_csv(
        tmp_path / "a.csv"
    )
    record = sw.read_record(tmp_path / "a.csv")
    assert_holds(record, names=("7", "8"))
    assert record.units == ("mm", "kN")


def test_a_melted_table_keeps_the_units_of_its_headings(tmp_path):
    LONG.with_columns(pl.col("sensor") + " [mrad]").write_csv(tmp_path / "a.csv")
    record = sw.read_record(tmp_path / "a.csv", sensors=["north", "south [mrad]"])
    assert_holds(record)
    assert record.units == ("mrad", "mrad")


def test_a_long_table_with_several_readings_a_sensor(tmp_path):
    LONG.select("time", "sensor", x="value", y=-pl.col("value")).write_csv(tmp_path / "a.csv")
    record = sw.read_record(tmp_path / "a.csv", sensors="* x")
    assert_holds(record, names=("north x", "south x"))


@pytest.mark.parametrize("key", ["sensor", "Punkt"])
def test_a_long_table_whose_sensors_are_read_in_turn(tmp_path, key):
    late = pl.duration(seconds=20 * (pl.col("sensor") == "south").cast(int))
    LONG.with_columns(pl.col("time") + late).rename({"sensor": key}).write_csv(tmp_path / "a.csv")
    assert_holds(sw.read_record(tmp_path / "a.csv"))


def test_a_label_of_the_period_does_not_split_a_sensor(tmp_path):
    table = pl.DataFrame(
        {"time": TIMES, "value": VALUES[:, 0], "phase": ["old"] * 30 + ["new"] * 30}
    )
    table.write_csv(tmp_path / "a.csv")
    assert_holds(sw.read_record(tmp_path / "a.csv"), values=VALUES[:, :1], names=["value"])


@pytest.mark.parametrize("parts", [[(40, 60), (0, 40)], [(0, 35), (25, 60)], [(0, 30), (0, 60)]])
def test_downloads_are_ordered_by_their_stamps_and_overlaps_count_once(tmp_path, parts):
    for name, (first, last) in zip("ab", parts, strict=True):
        save(tmp_path / f"{name}.csv", lines(TIMES[first:last], VALUES[first:last]))
    save(tmp_path / "just begun.csv", lines()[:1])
    record = sw.read_record(str(tmp_path / "*.csv"))
    assert_holds(record)
    shared = sum(last - first for first, last in parts) - 60
    assert sum(note.rows for note in notes_of(record, "overlap")) == shared


def test_a_download_that_fills_a_gap(tmp_path):
    head, *body = lines()
    save(tmp_path / "a.csv", [head, *body[:20], *body[40:]])
    save(tmp_path / "b.csv", [head, *body[20:40]])
    assert_holds(sw.read_record(tmp_path))


def test_columns_may_move_change_case_and_be_added(tmp_path):
    save(tmp_path / "a.csv", lines(TIMES[:35], VALUES[:35, :1], ["north"]))
    save(tmp_path / "b.csv", lines(TIMES[30:], VALUES[30:, ::-1], ["south", "NORTH"]))
    expected = VALUES.copy()
    expected[:30, 1] = np.nan
    assert_holds(sw.read_record(tmp_path), values=expected)


def test_units_that_differ_between_files_are_refused(tmp_path):
    save(tmp_path / "a.csv", lines(TIMES[:30], VALUES[:30], ["north [mm]", "south"]))
    save(tmp_path / "b.csv", lines(TIMES[30:], VALUES[30:], ["north [in]", "south"]))
    with pytest.raises(sw.InputError, match="'north' is in in, but in mm"):
        sw.read_record(tmp_path)


@pytest.mark.parametrize("pattern", ["{name}_2021-0{part}.csv", "{name}/{part}.csv"])
def test_files_with_one_heading_and_other_readings_are_other_sensors(tmp_path, pattern):
    for column, name in enumerate(NAMES):
        for part, rows in enumerate([slice(30), slice(30, None)], 1):
            text = lines(TIMES[rows], VALUES[rows, column, None], ["value"])
            save(tmp_path / pattern.format(name=name, part=part), text)
    assert_holds(sw.read_record(tmp_path / "**" / "*.csv"))


def test_sensors_on_different_clocks_share_rows_and_keep_every_reading(tmp_path):
    rng, clocks = (
        np.random.default_rng(1),
        {"a": (10, 0), "b": (60, 7), "c": (60, 41), "d": (30, 3)},
    )
    own = {}
    for name, (minutes, late) in clocks.items():
        times = stamps(
            6000 // minutes, timedelta(minutes=minutes), TIMES[0] + timedelta(minutes=late)
        )
        times = [time + timedelta(seconds=int(rng.integers(3))) for time in times]
        own[name] = np.array(times, "datetime64[us]"), readings(len(times), 1, late)
        save(tmp_path / f"{name}.csv", lines(times, own[name][1], [name]))
    record = sw.read_record(tmp_path)
    present = ~np.isnan(record.values)
    for column, (name, (times, values)) in enumerate(own.items()):
        np.testing.assert_array_equal(record.values[present[:, column], column], values[:, 0])
        moved = np.abs(record.times[present[:, column]] - times).max()
        assert moved <= np.timedelta64(clocks[name][0] * 30 + 3, "s")
    assert present.all(axis=1).sum() >= 98
    assert notes_of(record, "aligned")


def test_one_slow_round_of_the_sensors_stays_in_one_row(tmp_path):
    times, values = stamps(60, timedelta(hours=1), TIMES[0].replace(minute=0)), readings(60, 6)
    for n in range(6):
        late = [time + timedelta(minutes=8 * n) for time in times]
        save(tmp_path / f"{n}.csv", lines(late, values[:, n, None], [f"s{n}"]))
    np.testing.assert_array_equal(sw.read_record(tmp_path).values, values)


def test_clocks_that_already_share_stamps_stay_as_they_are(tmp_path):
    visits = [0, 3, 4, 11, 29, 30, 47]
    save(tmp_path / "a.csv", lines(TIMES, VALUES[:, :1], NAMES[:1]))
    save(tmp_path / "b.csv", lines([TIMES[at] for at in visits], VALUES[visits, 1:], NAMES[1:]))
    expected = VALUES.copy()
    expected[np.setdiff1d(range(60), visits), 1] = np.nan
    assert_holds(sw.read_record(tmp_path), values=expected)


def test_files_without_stamps_follow_each_other(tmp_path):
    for day, rows in ((2, slice(30)), (10, slice(30, None))):
        WIDE.drop("time")[rows].write_csv(tmp_path / f"day{day}.csv")
    np.testing.assert_array_equal(sw.read_record(tmp_path).values, VALUES)
    save(tmp_path / "dated.csv", lines())
    with pytest.raises(sw.InputError, match="no dates"):
        sw.read_record(tmp_path)


@pytest.mark.parametrize(("code", "missing"), [(-9999, None), (-200, None), (0.5, ["0,5", "ERR"])])
def test_codes_become_missing(tmp_path, code, missing):
    values = VALUES + 0.001
    values[20:30, 0] = code
    path = save(tmp_path / "a.csv", lines(values=values, number=str))
    record = sw.read_record(path, missing=missing)
    assert_holds(record, values=np.where(values == code, np.nan, values))
    assert [(note.sensor, note.rows) for note in notes_of(record, "sentinel")] == [("north", 10)]


def test_readings_that_pass_through_a_code_are_kept(tmp_path):
    values = np.c_[9970.0 + np.arange(60), -200.0 + np.arange(60) % 20]
    assert_holds(sw.read_record(save(tmp_path / "a.csv", lines(values=values))), values=values)
