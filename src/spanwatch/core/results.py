"""What every result offers: a short `repr` and a strict-JSON `to_dict()`."""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, ClassVar

import numpy as np


class Result:
    """Base of the `@dataclass(frozen=True, repr=False, eq=False)` results.

    A field with `repr=False` is bulky evidence: it stays out of `repr` and `to_dict()`.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def _shown(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.repr}

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values. NaN, infinity and NaT become None; times are ISO 8601."""
        return {name: to_json(value) for name, value in self._shown().items()}

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={_brief(value)}" for name, value in self._shown().items())
        return f"{type(self).__name__}({shown})"


def to_json(value: Any) -> Any:
    """Turn results, arrays and NumPy scalars into what strict JSON can hold."""
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {str(key): to_json(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.kind not in "mM":
        return to_json(value.tolist())
    if isinstance(value, list | tuple | range | np.ndarray):
        return [to_json(item) for item in value]
    if isinstance(value, np.datetime64):
        whole_seconds = value == value.astype("datetime64[s]")
        text = np.datetime_as_string(value, unit="s" if whole_seconds else "auto")
        return None if np.isnat(value) else str(text)
    if isinstance(value, np.timedelta64):
        return to_json(float(value / np.timedelta64(1, "s")))
    if isinstance(value, np.generic):
        return to_json(value.item())
    if isinstance(value, complex):
        return to_json([value.real, value.imag])
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray) and (value.size > 8 or value.ndim > 1):
        return f"<{'×'.join(map(str, value.shape))} {value.dtype.name}>"
    if isinstance(value, list | tuple | np.ndarray):
        more = [f"… {len(value) - 8} more"] if len(value) > 8 else []
        return f"[{', '.join([*map(_brief, value[:8]), *more])}]"
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{key!r}: {_brief(item)}' for key, item in value.items())}}}"
    if isinstance(value, float | np.floating):
        return f"{value:.4g}"
    return repr(to_json(value) if isinstance(value, np.generic) else value)
