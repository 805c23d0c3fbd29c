"""Lists of names as people type them."""

from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase


def split_names(listings: Iterable[str], names: Collection[str]) -> Iterator[str]:
    """Split each listing at its commas, but for those inside a name or a glob that needs them.

    Loggers write names such as "Temp, °C". Letter case does not matter to the splitting.
    """
    known = {name.casefold() for name in names}
    for listing in listings:
        if listing in names or "," not in listing:
            yield listing
            continue
        pieces = listing.split(",")
        while pieces:
            runs = [",".join(pieces[: count + 1]).strip() for count in range(len(pieces))]
            exact = (run for run in reversed(runs) if run.casefold() in known)
            globs = (run for run in runs if any(fnmatchcase(n, run.casefold()) for n in known))
            pattern = next(exact, None) or next(globs, runs[0])
            pieces = pieces[pattern.count(",") + 1 :]
            if pattern:
                yield pattern
