"""Naive Bayes on the attributes that a rough-set reduct keeps."""

from numbers import Real
from typing import Any, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from spanwatch.core.arrays import Booleans, Floats, Integers, as_floats
from spanwatch.core.codes import as_categories
from spanwatch.core.errors import InputError, one_of
from spanwatch.core.results import to_json
from spanwatch.rough.kmeans import Bins, kmeans_1d
from spanwatch.rough.sets import positive_region, reduct

_PARAMETERS = ("bins", "smoothing", "workers")
_SHOWN = ("classes", "cuts", "dependence", "kept", "priors", "tables")


class RoughBayes:
    """A classifier that shows its reasons, and follows scikit-learn's estimator protocol.

    `fit` cuts each attribute into `bins` (by default, as many as there are classes) by exact
    k-means, sets aside the objects outside the positive region, and keeps the attributes of a
    reduct. Then P(class | x) ∝ P(class) Π P(bin of x_a | class) over the kept attributes a, with
    P(bin | class) = (count + smoothing)/(class size + smoothing × bins).

    After `fit`:

    - `classes_`, `priors_`: the sorted classes and their shares of the objects used.
    - `cuts_`: for every attribute, the values between its bins.
    - `dependence_`: the share of the training objects in the positive region.
    - `used_`: marks the objects counted. A class with none in the region keeps all of its own.
    - `kept_`: the columns of the reduct.
    - `tables_`: for each kept column, P(bin | class) as (classes, bins).
    """

    classes_: NDArray[Any]
    priors_: Floats
    cuts_: tuple[Floats, ...]
    dependence_: float
    used_: Booleans
    kept_: Integers
    tables_: dict[int, Floats]
    n_features_in_: int
    _bins: Bins
    _names: list[str]

    def __init__(
        self, bins: int | None = None, *, smoothing: float = 1.0, workers: int | None = None
    ) -> None:
        self.bins, self.smoothing, self.workers = bins, smoothing, workers

    def fit(self, X: object, y: object) -> Self:
        """Learn from (objects, attributes) values and each object's class."""
        values = as_floats(X, "X", ndim=2)
        try:
            classes, decision = np.unique(_classes_of(y, len(values)), return_inverse=True)
        except TypeError as error:
            raise InputError(
                f"y mixes kinds of classes, which cannot be sorted: {error}"
            ) from error
        if not (isinstance(self.smoothing, Real) and 0 < float(self.smoothing) < np.inf):
            raise InputError(f"smoothing must be a positive number; got {self.smoothing!r}")
        k = len(classes) if self.bins is None else self.bins
        bins = kmeans_1d(values, k, workers=self.workers)
        codes = bins.codes(values)
        consistent = positive_region(codes, decision, workers=self.workers)
        if not consistent.any():
            raise InputError(
                f"with {k} bins every object is inconsistent: each shares all its bins with one "
                "of another class. Use more bins, or attributes that tell the classes apart"
            )
        # A class without objects could never be predicted.
        self.used_ = consistent | ~np.isin(decision, decision[consistent])
        self.classes_, self.cuts_, self.dependence_ = classes, bins.cuts, float(consistent.mean())
        self._bins = bins
        self._count(codes[self.used_], decision[self.used_])
        self.n_features_in_, self._names = values.shape[1], _column_names(X)
        return self

    def _count(self, codes: Integers, decision: Integers) -> None:
        self.kept_ = reduct(codes, decision, workers=self.workers)
        self.priors_ = np.bincount(decision) / len(decision)
        self.tables_ = {}
        for column in self.kept_.tolist():
            classes, bins = len(self.classes_), len(self.cuts_[column]) + 1
            counts = np.bincount(decision * bins + codes[:, column], minlength=classes * bins)
            smoothed = counts.reshape(classes, bins) + self.smoothing
            self.tables_[column] = smoothed / smoothed.sum(axis=1, keepdims=True)

    def predict_log_proba(self, X: object) -> Floats:
        """The logarithm of `predict_proba`."""
        codes = self._codes(X)
        joint = np.tile(np.log(self.priors_), (len(codes), 1))
        for column, table in self.tables_.items():
            joint += np.log(table).T[codes[:, column]]
        joint -= joint.max(axis=1, keepdims=True)
        joint -= np.log(np.exp(joint).sum(axis=1, keepdims=True))
        return joint

    def predict_proba(self, X: object) -> Floats:
        """Each object's posterior for each of `classes_`."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: object) -> NDArray[Any]:
        """Each object's most probable class."""
        best: Integers = self.predict_proba(X).argmax(axis=1)
        return self.classes_.take(best)

    def score(self, X: object, y: object, sample_weight: Floats | None = None) -> float:
        """The share of the objects that `predict` gets right."""
        predicted = self.predict(X)
        return float(np.average(predicted == _classes_of(y, len(predicted)), weights=sample_weight))

    def to_dict(self) -> dict[str, Any]:
        """The fitted classes, cuts, kept attributes and probabilities, as plain values."""
        self._require_fitted()
        return {name: to_json(getattr(self, f"{name}_")) for name in _SHOWN}

    def _require_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            raise InputError("this RoughBayes is not fitted yet; call fit first")

    def _codes(self, X: object) -> Integers:
        self._require_fitted()
        values, names = as_floats(X, "X", ndim=2), _column_names(X)
        if values.shape[1] != self.n_features_in_:
            raise InputError(f"X has {values.shape[1]} columns; fit saw {self.n_features_in_}")
        if names and self._names and names != self._names:
            raise InputError(f"X has the columns {names}; fit saw {self._names}")
        return self._bins.codes(values)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in _PARAMETERS}

    def set_params(self, **params: object) -> Self:
        """Change the constructor's arguments, for the next `fit`."""
        for name, value in params.items():
            setattr(self, one_of(name, _PARAMETERS, "a parameter"), value)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({shown})"


def _classes_of(y: object, objects: int) -> NDArray[Any]:
    classes = as_categories(y, "y", ndim=(1,))
    if len(classes) != objects:
        raise InputError(f"y has {len(classes)} values, but X has {objects} rows")
    return classes


def _column_names(X: Any) -> list[str]:
    frame = nw.from_native(X, pass_through=True)
    return frame.collect_schema().names() if isinstance(frame, nw.DataFrame | nw.LazyFrame) else []
