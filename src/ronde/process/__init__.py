"""The one way to run a command: no terminal, bounded output, and nothing left behind."""

from ronde.process.run import Completed, run, spawn

__all__ = ["Completed", "run", "spawn"]
