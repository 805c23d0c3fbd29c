"""What a monitor holds its readings against, and how that follows its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from spanwatch.core.errors import InputError
from spanwatch.core.results import Result, to_json
from spanwatch.core.wording import counted
from spanwatch.static import criteria
from spanwatch.static.criteria import Bound, Limit, Members

T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Rules(Result):
    """The criteria of `detect`, by column. The globs are kept for sensors that are added later."""

    tolerance: dict[str, float] = field(default_factory=dict)
    limits: dict[str, Limit] = field(default_factory=dict)
    members: Members = field(default_factory=dict)
    reference: tuple[Bound, Bound] | None = None
    tolerance_globs: dict[str, float] = field(default_factory=dict)
    limit_globs: dict[str, Limit] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Rules":
        """The inverse of `to_dict`."""
        for key in ("limits", "limit_globs"):
            saved[key] = {name: Limit(**limit) for name, limit in saved[key].items()}
        saved["reference"] = criteria.check_reference(saved["reference"])
        return cls(**saved)

    def given(
        self, sensors: Sequence[str], watched: Sequence[str], others: Sequence[str], **new: Any
    ) -> "Rules":
        """With the `new` criteria that are not None. Members may name the `others` too."""
        rules = self
        if (given := new["tolerance"]) is not None:
            rules = replace(
                rules,
                tolerance=criteria.check_tolerance(given, sensors, watched),
                tolerance_globs={key: float(one) for key, one in _globs(given, watched).items()},
            )
        if (given := new["limits"]) is not None:
            globs = _globs(given, watched)
            rules = replace(
                rules,
                limits=criteria.check_limits(given, sensors, watched),
                limit_globs=criteria.check_limits(globs, list(globs)),
            )
        if (given := new["members"]) is not None:
            rules = replace(rules, members=criteria.check_members(given, [*watched, *others]))
        if (given := new["reference"]) is not None:
            rules = replace(rules, reference=criteria.check_reference(given))
            if any(isinstance(bound, int) for bound in rules.reference or ()):
                raise InputError(f"a monitor's reference must be dates; got {given!r}")
        return rules

    def differences(self, old: "Rules") -> list[str]:
        """In words, what is new since `old`."""
        told = [
            *_new_values("tolerance", old.tolerance, self.tolerance),
            *_new_values("limit", old.limits, self.limits),
        ]
        if self.members != old.members:
            told.append(f"the table now has {counted(len(self.members), 'member')}")
        if self.reference != old.reference:
            start, end = to_json(self.reference or (None, None))
            told.append(f"the reference period is now {start or 'the start'} to {end or 'the end'}")
        return told

    def with_sensor(self, name: str) -> "Rules":
        """With what the globs ask of a new sensor."""
        tolerance = {
            key: one for key, one in self.tolerance_globs.items() if fnmatchcase(name, key)
        }
        limits = {key: one for key, one in self.limit_globs.items() if fnmatchcase(name, key)}
        return replace(
            self,
            tolerance=criteria.check_tolerance(tolerance, [name]) | self.tolerance,
            limits=criteria.check_limits(limits, [name]) | self.limits,
        )

    def renamed(self, old: str, new: str) -> "Rules":
        """With all that held for `old` holding for `new`."""

        def moved(values: dict[str, T]) -> dict[str, T]:
            return {new if key == old else key: one for key, one in values.items() if key != new}

        members = {member: moved(shifts) for member, shifts in self.members.items()}
        return replace(
            self, tolerance=moved(self.tolerance), limits=moved(self.limits), members=members
        )


def _new_values(what: str, old: Mapping[str, T], new: Mapping[str, T]) -> list[str]:
    names: dict[str, list[str]] = {}
    for name in {**old, **new}:
        if (value := new.get(name)) != old.get(name):
            names.setdefault(_spelt(value), []).append(name)
    return [f"the {what} of {', '.join(some)} is now {value}" for value, some in names.items()]


def _spelt(value: Any) -> str:
    if not isinstance(value, Limit):
        return "none" if value is None else f"{value:g}"
    bounds = {"low": value.low, "high": value.high, "rate": value.rate}
    told = ", ".join(f"{side} {bound:g}" for side, bound in bounds.items() if bound is not None)
    return told + f", for {value.readings} readings" * (value.readings > 1)


def _globs(given: Any, names: Sequence[str]) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        return {"*": given}
    return {str(key): value for key, value in given.items() if key not in names}
