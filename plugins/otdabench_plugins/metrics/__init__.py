"""The built-in metrics."""

import otdabench as ob


@ob.hookimpl
def otdabench_metrics() -> list[type[ob.Plugin]]:
    return []
