"""Where networks may run in reduced precision."""

from otdabench.api.devices import has_bfloat16 as has_bfloat16
