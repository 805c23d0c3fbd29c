import json
import os
import shlex
import shutil
from contextlib import redirect_stdout
from typing import NamedTuple

import pytest

import spanwatch as sw
from spanwatch.cli import main
from spanwatch.io.writing import write_record


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=_refuse)

    @property
    def error(self):
        """The one line of a refusal."""
        assert (self.status, self.out) == (2, "")
        (line,) = self.err.splitlines()
        assert line.startswith("spanwatch: error: ")
        return line


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_record(sw.simulate.bridge(step_hours=3), folder / "healthy.csv")
    write_record(sw.simulate.bridge(0.02, step_hours=3), folder / "damaged.csv")
    return folder


@pytest.fixture
def run(samples, tmp_path, monkeypatch, capsys):
    """Run a command line in a folder that holds healthy.csv and damaged.csv."""
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(line):
        return Outcome(main(shlex.split(line)), *capsys.readouterr())

    return run


@pytest.fixture
def run_unread(run):
    """The same, into a pipe whose reader has left."""

    def run_unread(line):
        reader, writer = os.pipe()
        os.close(reader)
        with os.fdopen(writer, "w") as pipe, redirect_stdout(pipe):
            return run(line)

    return run_unread
