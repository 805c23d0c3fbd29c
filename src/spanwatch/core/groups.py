"""Linux control groups, through which containers and services limit a process."""

from collections.abc import Iterator
from pathlib import Path

_OWN_GROUPS = Path("/proc/self/cgroup")
_ROOT = Path("/sys/fs/cgroup")


def group_folders(controller: str) -> Iterator[tuple[int, Path]]:
    """The version and folder of this process's group, and of each above it. Some may not exist."""
    lines = _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers and controller not in controllers.split(","):
            continue
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            yield (1, _ROOT / controller / level) if controllers else (2, _ROOT / level)
