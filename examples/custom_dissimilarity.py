"""Write a dissimilarity that sees only spread, and find the week when a sensor grew noisy."""

import numpy as np

import spanwatch as sw


def spread_ratio(a_lower, a_upper, b_lower, b_upper):
    """How far apart two widths are, from 0 (equal) to 1, wherever the intervals lie."""
    a, b = a_upper - a_lower, b_upper - b_lower
    return abs(a - b) / (a + b) if a + b > 0 else 0.0


def main():
    # Forty weeks of hourly readings from three sensors. Their levels wander from week to week,
    # and the second sensor's noise doubles from week 28.
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(40, 168, 3))
    noise[28:, :, 1] *= 2
    readings = rng.normal(scale=3, size=(40, 1, 3)) + noise
    lower, upper = np.quantile(readings, [0.25, 0.75], axis=1)

    # The ratio has no units, so it needs no scale; "max" listens to the sensor that differs most.
    spread = sw.Dissimilarity(spread_ratio, scale="none", combine="max")
    for metric in ("ichino-yaguchi", spread):
        found = sw.cluster_intervals(lower, upper, metric=metric, clusters=2)
        weeks = "".join(map(str, found.labels[0]))
        print(f"{found.metric:15} {weeks}  silhouette {found.scores['silhouette'][0]:.2f}")


if __name__ == "__main__":
    main()
