"""Normalising feature rows, as the suite key `normalise` does."""

from otdabench.api.normalise import standardised as standardised
from otdabench.api.normalise import unit_length as unit_length
