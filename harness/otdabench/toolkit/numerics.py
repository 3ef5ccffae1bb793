"""Arithmetic that holds on any device, and beside an outlier or a constant column."""

from otdabench.api.matrices import in_float64, product
from otdabench.api.scales import (
    constant_columns,
    mean_of,
    outliers,
    pulled_in,
    variances_of,
    without_outliers,
)

__all__ = [
    "constant_columns",
    "in_float64",
    "mean_of",
    "outliers",
    "product",
    "pulled_in",
    "variances_of",
    "without_outliers",
]
