"""The command line. Commands import the library when they run, which keeps `--help` quick."""

from spanwatch.cli.app import main

__all__ = ["main"]
