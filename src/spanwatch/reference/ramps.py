"""The fit of one ramp by generalised least squares, with the covariance written out in full."""

import math
from collections.abc import Sequence

import numpy as np


def fit_ramp(
    times: Sequence[float],
    series: Sequence[float],
    terms: Sequence[Sequence[float]],
    shape: Sequence[float],
    noises: Sequence[Sequence[float]],
) -> tuple[float, float, float, float]:
    """The likelihood ratio statistic of adding `shape` to `terms`, its height and its variance;
    and the deviance of `terms` alone, N ln RSS + ln det V.

    For each (memory, variance) of `noises`, V = I + variance · exp(−|tᵢ − tⱼ| / memory). With and
    without the shape, the fit takes the V of least restricted misfit,
    RSS · (det V · det XᵀV⁻¹X)^(1/ν), where X is `terms` and ν the degrees of freedom.
    """
    y, plain = np.array(series), np.array(terms)
    full, freedom = np.column_stack([plain, shape]), len(y) - plain.shape[1]
    without, with_shape = [], []
    for memory, variance in noises:
        lags = np.abs(np.subtract.outer(times, times))
        inverse = np.linalg.inv(np.eye(len(y)) + variance * np.exp(-lags / memory))
        penalty = (np.linalg.det(plain.T @ inverse @ plain) / np.linalg.det(inverse)) ** (
            1 / freedom
        )
        squares = []
        for design in (plain, full):
            spread = np.linalg.inv(design.T @ inverse @ design)
            coefficients = spread @ design.T @ inverse @ y
            squares.append((y - design @ coefficients) @ inverse @ (y - design @ coefficients))
        deviance = len(y) * math.log(squares[0]) - np.linalg.slogdet(inverse)[1]
        without.append((penalty * squares[0], deviance))
        height_variance = spread[-1, -1] * squares[1] / (freedom - 1)
        with_shape.append((penalty * squares[1], coefficients[-1], height_variance))
    misfit, height, height_variance = min(with_shape)
    plain_misfit, deviance = min(without)
    return (freedom - 1.5) * math.log(plain_misfit / misfit), height, height_variance, deviance
