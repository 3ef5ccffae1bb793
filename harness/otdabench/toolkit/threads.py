"""How many threads torch uses."""

from otdabench.api.devices import using_threads as using_threads
