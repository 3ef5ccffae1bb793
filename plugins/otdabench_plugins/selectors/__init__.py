"""The built-in selectors."""

import otdabench as ob
from otdabench_plugins.selectors.cross_validation import CrossValidation
from otdabench_plugins.selectors.unlabelled import InformationMaximisation, NeighbourhoodDensity


@ob.hookimpl
def otdabench_selectors() -> list[type[ob.Selector]]:
    return [InformationMaximisation, NeighbourhoodDensity, CrossValidation]
