"""The built-in sections, figures and formats of reports."""

import otdabench as ob


@ob.hookimpl
def otdabench_sections() -> list[type[ob.Plugin]]:
    return []
