"""Prints those of the requirements on standard input that this Python doesn't satisfy."""

from __future__ import annotations

import re
import sys
from importlib import import_module, metadata
from importlib.util import find_spec


def satisfied(line: str) -> bool:
    try:
        # pytest depends on packaging, and pip carries a copy.
        home = "packaging" if find_spec("packaging") else "pip._vendor.packaging"
        requirement = import_module(f"{home}.requirements").Requirement(line)
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            return True
        version = metadata.version(requirement.name)
        return bool(requirement.specifier.contains(version, prereleases=True))
    except ImportError:  # the package, or any way to compare versions
        return any(metadata.distributions(name=re.split(r"[^\w.-]", line)[0]))
    except ValueError:
        return True


if __name__ == "__main__":
    print("\n".join(line for line in sys.stdin.read().splitlines() if not satisfied(line)))
