"""`detect` for many structures at once."""

import math
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from spanwatch.core.errors import InputError, one_of
from spanwatch.core.progress import report_progress
from spanwatch.core.results import Result
from spanwatch.core.threads import worker_count
from spanwatch.io.configs.config import Config
from spanwatch.io.configs.reading import read_config
from spanwatch.io.options import ReadKeywords, ReadOptions, as_list
from spanwatch.io.tables.opening import PathLike
from spanwatch.records.inputs import as_source
from spanwatch.static.clustering.clusters import cluster_windows
from spanwatch.static.detection import detect
from spanwatch.static.findings import Forecast
from spanwatch.workflows.dispatch import dask_executor, killed_worker, on_executor, on_processes
from spanwatch.workflows.structures import Files, anchored, named_structures


@dataclass(frozen=True, repr=False, eq=False)
class FleetRow(Result):
    """One structure of a fleet.

    Attributes
    ----------
    name : str
        Its key, or its file's path.
    verdict, summary : str
        Those of `detect`; or "failed" and the cause.
    onset : datetime64 or None
        That of its first change.
    changes : int
        How many it has.
    separation : float
        The paper's B.
    error : str or None
        Why it failed.
    detection : dict or None
        The whole result's `to_dict()`.
    breaches : int
        How many times it passed a limit.
    forecast : Forecast or None
        Its soonest.
    """

    name: str
    verdict: str
    summary: str
    onset: np.datetime64 | None = None
    changes: int = 0
    separation: float = math.nan
    error: str | None = None
    detection: dict[str, Any] | None = None
    breaches: int = 0
    forecast: Forecast | None = None


@dataclass(frozen=True, repr=False, eq=False)
class Fleet(Result):
    """The verdicts on many structures.

    Attributes
    ----------
    alarm : bool
        Whether any has changed, or passed a limit.
    counts : dict
        The number of structures with each verdict.
    rows : tuple of FleetRow
        In the order given.
    """

    alarm: bool
    counts: dict[str, int]
    rows: tuple[FleetRow, ...]


def fleet(
    structures: Any,
    executor: Executor | None = None,
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    read: ReadKeywords | None = None,
    config: Config | PathLike | None = None,
    overrides: Config | None = None,
    **options: Any,
) -> Fleet:
    """Run `detect` on many structures. One that fails costs only its own row.

    Parameters
    ----------
    structures : path, iterable of paths or mapping
        Paths, globs and folders, in which each file is a structure: its readings, or a TOML file
        that names them. Or each name with its files, its `Config` or its record.
    executor : concurrent.futures.Executor, optional
        Where to run; by default on local processes.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers see the files at the same paths.
    workers : int, optional
        Local processes; by default one for each CPU.
    read : dict, optional
        Keywords of `read_record`.
    config : path or Config, optional
        Settings for every structure, where its own TOML file is silent.
    overrides : Config, optional
        Settings that prevail over each structure's own.
    **options
        Keywords of `detect`, such as `tolerance` and `limits`. They replace those of a TOML file.

    Returns
    -------
    Fleet
        The same wherever it runs, also when a worker dies.

    Examples
    --------
    >>> fleet("records/*.csv", loads="air_temp").counts  # doctest: +SKIP
    {'no change': 41, 'changed': 1}
    """
    if executor is not None and scheduler is not None:
        raise InputError("give an executor or a scheduler, not both")
    processes = worker_count(workers)
    ReadOptions(**(read or {}))
    _check_names(options)
    shared = config if isinstance(config, Config) else read_config(config) if config else Config()
    own = Config(
        sensors=tuple(as_list(options.get("sensors"))),
        loads=tuple(as_list(options.get("loads"))),
        read=read or {},
    )
    layers = shared.anchored(), (overrides or Config()).updated(own).anchored()
    records = named_structures(structures, [*layers[0].tables, *layers[1].tables, config])
    tasks = [partial(_analyse, name, anchored(data), *layers, options) for name, data in records]
    rows: dict[int, FleetRow] = {}
    with ExitStack() as stack:
        if scheduler is not None:
            executor = stack.enter_context(dask_executor(scheduler))
        outcomes = (
            on_processes(tasks, processes)
            if executor is None
            else on_executor(tasks, executor, processes)
        )
        for position, outcome in stack.enter_context(closing(outcomes)):
            name = records[position][0]
            rows[position] = outcome if isinstance(outcome, FleetRow) else _failure(name, outcome)
            report_progress("Fleet", len(rows), len(tasks))
    ordered = tuple(rows[position] for position in range(len(tasks)))
    counts = dict(Counter(row.verdict for row in ordered))
    return Fleet("changed" in counts, counts, ordered)


def _check_names(options: Mapping[str, Any]) -> None:
    """A misspelt option is one error, not a failure of every structure."""
    known = {*signature(detect).parameters, *signature(cluster_windows).parameters}
    for name in options:
        one_of(name, sorted(known - {"data", "clustering", "record"}), "an option")


def _analyse(
    name: str, data: Any, shared: Config, overrides: Config, options: dict[str, Any]
) -> FleetRow:
    try:
        own = data.config() if isinstance(data, Files) else data
        config = shared.updated(own if isinstance(own, Config) else Config()).updated(overrides)
        options = {key: value for key, value in options.items() if key not in ("sensors", "loads")}
        if isinstance(own, Config):
            record = config.open_record(own.files or None)
        else:
            source = as_source(data, options.pop("times", None), options.pop("names", None))
            record = config.within_period(source)
            options |= {"sensors": config.sensors or None, "loads": config.loads}
        result = detect(record, workers=1, **config.keywords(record) | options)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic in polars is no Exception, and does not pickle.
        return _failure(name, error)
    return FleetRow(
        name,
        result.verdict,
        result.summary,
        onset=result.changes[0].onset if result.changes else None,
        changes=len(result.changes),
        separation=result.separation,
        detection=result.to_dict(),
        breaches=len(result.breaches),
        forecast=next(iter(result.forecasts), None),
    )


def _failure(name: str, error: BaseException) -> FleetRow:
    if killed_worker(error):
        message = "its worker process died each time, perhaps for want of memory"
    else:
        message = (
            str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        )
    return FleetRow(name, "failed", message, error=message)
