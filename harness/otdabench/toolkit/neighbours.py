"""Exact Euclidean nearest neighbours, in bounded memory."""

from otdabench.api.distances import nearest

__all__ = ["nearest"]
