"""The built-in executors."""

import otdabench as ob


@ob.hookimpl
def otdabench_executors() -> list[type[ob.Plugin]]:
    return []
