"""`spanwatch simulate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spanwatch as sw
from spanwatch.cli import terminal
from spanwatch.cli.options import Seed, given, numbers, text
from spanwatch.cli.outputs import check_output, write_file
from spanwatch.core.errors import InputError


@dataclass(frozen=True)
class Bridge:
    """A record of the cable-stayed bridge."""

    onset: Annotated[str | None, text(meta="DATE", help="[default: 2011-07-01]")] = None
    stay: Annotated[int | None, text(meta="N", help="From 1 to 128.  [default: 78]")] = None
    days: Annotated[float | None, text(meta="N", help="Over which the loss grows.")] = None
    weeks: Annotated[float | None, text(meta="N", help="From 2011-01-11.  [default: 43]")] = None
    step_hours: Annotated[float | None, text(meta="N", help="[default: 1]")] = None
    hostile: Annotated[
        bool, Option("--hostile", help="Add wander, spikes, outages, frosts and a dead sensor.")
    ] = False
    temperatures: Annotated[bool, Option("--temperatures", help="Add them as loads.")] = False
    members: Annotated[
        Path | None, text(meta="OUT.csv", help="Also write the stays' table, for a loss of 1%.")
    ] = None

    def write(self, path: Path, loss: float, seed: int) -> None:
        """Write the record."""
        from spanwatch.io.writing import write_members, write_record

        record = sw.simulate.bridge(
            sw.simulate.Loss(loss, **given(onset=self.onset, stay=self.stay, days=self.days)),
            sw.simulate.HOSTILE if self.hostile else sw.simulate.CALM,
            temperatures=self.temperatures,
            seed=seed,
            **given(weeks=self.weeks, step_hours=self.step_hours),
        )
        write_record(record, path)
        terminal.note(f"wrote {path}")
        if self.members:
            write_members(sw.simulate.bridge_members(), self.members)
            terminal.note(f"wrote {self.members}")


@dataclass(frozen=True)
class Beam:
    """A modal survey of a girder."""

    spans: Annotated[
        str | None, text(meta="15,20,15", help="Write a survey of a beam with these spans instead.")
    ] = None
    at: Annotated[float | None, text(meta="METRES", help="The place of the beam's loss.")] = None
    sensors: Annotated[int | None, text(meta="N", help="On the beam.  [default: 25]")] = None
    shape_noise: Annotated[float | None, text(meta="SHARE", help="[default: 0.001]")] = None

    def write(self, path: Path, loss: float, seed: int) -> None:
        """Write the survey."""
        from spanwatch.simulate.beam import measured, sensor_layout, sishui_beam

        if loss and self.at is None:
            raise InputError("say where the beam's loss is, with --at")
        spans = numbers(self.spans, "--spans")
        beam = sishui_beam(spans) if self.at is None else sishui_beam(spans).damaged(self.at, loss)
        exact = beam.survey(sensor_layout(spans, 25 if self.sensors is None else self.sensors))
        survey = measured(exact, seed=seed, **given(shape_noise=self.shape_noise))
        assert survey.frequencies is not None
        modes = [f"mode {n} ({hertz:.6f} Hz)" for n, hertz in enumerate(survey.frequencies, 1)]
        rows = [[x, *shapes] for x, shapes in zip(survey.positions, survey.shapes, strict=True)]
        lines = [",".join(map(str, row)) + "\n" for row in [["position [m]", *modes], *rows]]
        write_file(path, "".join(lines).encode())


def simulate(
    out: Annotated[
        Path, Argument(metavar="OUT", help="A .csv file; .tsv or .parquet for a record.")
    ],
    *,
    loss: Annotated[
        float, text(meta="SHARE", help="Of a stay's force, or a beam's stiffness.")
    ] = 0,
    bridge: Bridge,
    beam: Beam,
    seed: Seed = 0,
    force: Annotated[bool, Option("--force", help="Replace OUT if it exists.")] = False,
) -> None:
    """Write a record or a survey with known damage.

    The record is of a cable-stayed bridge with 15 sensors. With --spans, it is a modal survey of
    a concrete girder, whose loss is 0.5 m long.

    Examples:
      spanwatch simulate bridge.csv --loss 0.01
      spanwatch simulate rough.parquet --hostile --weeks 104 --temperatures
      spanwatch simulate before.csv --spans 15,20,15
      spanwatch simulate after.csv --spans 15,20,15 --loss 0.2 --at 24.25 --seed 1
    """
    check_output(out, "OUT", (".csv",) if beam.spans else (".csv", ".tsv", ".parquet"))
    check_output(bridge.members, "--members", (".csv", ".tsv", ".parquet"), [out])
    for path in (out, bridge.members):
        if path and path.exists() and not force:
            raise InputError(f"{path} exists; add --force to replace it")
    chosen, other = (beam, bridge) if beam.spans else (bridge, beam)
    if stray := [name for name, value in vars(other).items() if value]:
        needs = "is for the bridge, not for --spans" if beam.spans else "needs --spans"
        raise InputError(f"--{stray[0].replace('_', '-')} {needs}")
    with terminal.progress():
        chosen.write(out, loss, seed)
