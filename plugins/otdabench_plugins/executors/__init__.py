"""The built-in executors."""

import otdabench as ob
from otdabench_plugins.executors.slurm import Slurm


@ob.hookimpl
def otdabench_executors() -> list[type[ob.Executor]]:
    return [Slurm]
