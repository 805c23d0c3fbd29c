"""Records, behaviour and members out, as CSV or Parquet."""

import re
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from spanwatch.core.errors import one_of
from spanwatch.core.saving import saving
from spanwatch.io.forks import fork_safe
from spanwatch.io.tables.opening import PathLike
from spanwatch.records.record import Record
from spanwatch.static.behaviour import Behaviour
from spanwatch.static.criteria import Members

SUFFIXES = (".csv", ".tsv", ".parquet")
_FORMULA = r"^\s*['=+\-@]"  # Text that a spreadsheet would run, but for an apostrophe before it.


@fork_safe
def write_record(record: Record, path: PathLike) -> None:
    """Write a record that `read_record` reads back. A heading is "name [unit]".

    Parameters
    ----------
    record : Record
        Its stamps, if it has any, come first.
    path : path
        A .csv, .tsv or .parquet file. It appears whole or not at all, and replaces any other.
    """
    _write(_as_frame(record), path)


@fork_safe
def write_behaviour(behaviour: Behaviour, path: PathLike, units: Mapping[str, str] = {}) -> None:
    """Write `behaviour.to_frame()`, with each sensor's unit beside its name.

    Parameters
    ----------
    behaviour : Behaviour
        From `detect` or a monitor.
    path : path
        As for `write_record`.
    units : mapping, optional
        The result's `units`.
    """
    frame = behaviour.to_frame("polars")
    unit = pl.col("sensor").replace_strict(dict(units), default="", return_dtype=pl.String)
    _write(frame.insert_column(2, unit.alias("unit")), path, for_excel=True)


@fork_safe
def write_members(members: Members, path: PathLike) -> None:
    """Write each member's shifts as a table that `read_members` reads back."""
    rows = [{"member": name, **shifts} for name, shifts in members.items()]
    _write(pl.DataFrame(rows, infer_schema_length=None), path)


def _write(frame: pl.DataFrame, path: PathLike, *, for_excel: bool = False) -> None:
    suffix = one_of(Path(path).suffix.lower(), SUFFIXES, f"the suffix of {path}")
    with saving(path) as stream:
        if suffix == ".parquet":
            frame.write_parquet(stream)
            return
        frame = frame.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$0"))
        frame.columns = [re.sub(_FORMULA, r"'\g<0>", heading) for heading in frame.columns]
        frame.write_csv(
            stream,
            include_bom=for_excel,  # Without it, Excel garbles "°" and "µ".
            # A semicolon within a name would start a new cell where that is the separator.
            quote_style="non_numeric" if for_excel else "necessary",
            separator="," if suffix == ".csv" else "\t",
            datetime_format="%Y-%m-%d %H:%M:%S%.f",
        )


def _as_frame(record: Record) -> pl.DataFrame:
    columns = {}
    if record.times is not None:
        heading = "time"
        while heading in record.names:
            heading += "_"
        columns[heading] = pl.Series(record.times)
    for name, unit, values in zip(record.names, record.units, record.values.T, strict=True):
        heading = f"{name} [{unit}]" if unit or name.endswith("]") else name
        # Without stamps, a row of blanks would be taken for a blank line, and left out.
        columns[heading] = pl.Series(values, nan_to_null=record.times is not None)
    return pl.DataFrame(columns)
