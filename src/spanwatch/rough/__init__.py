"""Discretisation, rough sets and naive Bayes."""

from spanwatch.rough.bayes import RoughBayes
from spanwatch.rough.kmeans import Bins, kmeans_1d
from spanwatch.rough.sets import (
    core,
    dependence,
    lower_approximation,
    positive_region,
    reduct,
    significance,
    upper_approximation,
)

__all__ = [
    "Bins",
    "RoughBayes",
    "core",
    "dependence",
    "kmeans_1d",
    "lower_approximation",
    "positive_region",
    "reduct",
    "significance",
    "upper_approximation",
]
