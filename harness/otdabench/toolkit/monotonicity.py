"""Cyclical monotonicity of a pairing of rows with their images."""

from otdabench.transport.fiction import is_monotone, lemma_bound

__all__ = ["is_monotone", "lemma_bound"]
