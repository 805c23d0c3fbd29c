import inspect
import io
import shlex
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import typer

import spanwatch as sw
from spanwatch.cli import terminal
from spanwatch.cli.app import app
from spanwatch.core.progress import report_progress

COMMANDS = ["demo", "detect", "monitor", "locate", "compare", "fleet", "simulate"]


def test_version_and_overview(run):
    assert run("--version").out == f"spanwatch {metadata.version('spanwatch')}\n"
    assert all(command in run("").out for command in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_help_parse(run, command):
    lines = map(str.strip, run(f"{command} --help").out.splitlines())
    examples = [shlex.split(line) for line in lines if line.startswith(f"spanwatch {command}")]
    assert examples
    for example in examples:
        typer.main.get_command(app).commands[command].make_context(command, example[2:])


def test_help_loads_nothing_heavy():
    code = inspect.cleandoc("""
        import runpy, sys
        try:
            runpy.run_module("spanwatch", run_name="__main__")
        finally:
            assert not {"numpy", "numba", "polars", "matplotlib"} & set(sys.modules)
    """)
    done = subprocess.run([sys.executable, "-c", code, "-h"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Usage: spanwatch" in done.stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("nonsense", "nonsense"),
        ("detect", "FILE"),
        ("detect healthy.csv --sensor-typo x", "--sensor-typo"),
        ("detect absent.csv", "absent.csv: no such file"),
        ("detect healthy.csv --sensors NL9", "NL9"),
        ("detect healthy.csv --false-alarm-rate often", "--false-alarm-rate"),
        ("detect healthy.csv --false-alarm-rate 5", "5"),
        ("detect healthy.csv --from 01/02/2011", "--from takes a date"),
        ("detect healthy.csv --from 2030-01-01", "no rows"),
        ("detect healthy.csv --events absent.csv", "absent.csv"),
        ("detect healthy.csv --events 2011-07-01=", "names no sensor"),
        ("detect healthy.csv --metric euclid", "euclid"),
        ("detect healthy.csv --report absent/out.html", "no folder absent"),
        ("detect healthy.csv --plot out.gif", ".png"),
        ("detect healthy.csv --report damaged.csv", ".html"),
        ("monitor absent.state", "give a FILE"),
        ("compare --sizes big", "--sizes takes numbers"),
        ("compare --sensors NL1", "need a FILE"),
        ("compare healthy.csv --hostile", "leave out FILE"),
        ("simulate healthy.csv", "--force"),
        ("simulate new.csv --at 3", "--at needs --spans"),
        ("simulate new.csv --spans 20 --loss 0.1", "--at"),
        ("simulate new.csv --loss 5", "1% is 0.01"),
    ],
)
def test_bad_input_is_one_line(run, line, cause):
    assert cause in run(line).error


@pytest.mark.parametrize("output", ["record.html", "./record.html", "link.html"])
def test_an_output_never_replaces_an_input(run, output):
    record = Path("healthy.csv").rename("record.html")
    Path("link.html").hardlink_to(record)
    before = record.read_bytes()
    assert "would overwrite" in run(f"detect 'record.*' --report {output}").error
    assert record.read_bytes() == before


def test_ctrl_c_ends_quietly(run, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setattr(sw, "detect", interrupt)
    assert run("detect healthy.csv") == (130, "", "spanwatch: interrupted\n")


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_swallowed_ctrl_c_still_ends_the_command():
    code = inspect.cleandoc("""
        import contextlib, signal, time
        from spanwatch.cli import interrupts

        signal.signal(signal.SIGINT, signal.default_int_handler)
        interrupts._GRACE_SECONDS = 0.01
        with interrupts.stopping_on_ctrl_c():
            with contextlib.suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
            time.sleep(60)
    """)
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "spanwatch: interrupted\n")


def test_progress_goes_to_a_watched_stderr_only(monkeypatch, capsys):
    class Screen(io.StringIO):
        def isatty(self):
            return True

    def work():
        with terminal.progress():
            report_progress("Reading", 1, 4)

    work()
    assert capsys.readouterr() == ("", "")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := Screen())
    work()
    assert "Reading" in screen.getvalue()
    assert "25%" in screen.getvalue()
    assert capsys.readouterr().out == ""
