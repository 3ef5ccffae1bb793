"""Arithmetic that holds on any device and for features of any scale."""

from otdabench.api.matrices import in_float64

__all__ = ["in_float64"]
