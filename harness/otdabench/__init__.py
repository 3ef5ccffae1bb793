"""A plugin-based benchmark harness for domain adaptation by optimal transport.

Names load on first use, so that reading results never imports torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from otdabench.adapt.estimator import Adapter as Adapter
    from otdabench.api.backbone import Backbone as Backbone
    from otdabench.api.baseline import Baseline as Baseline
    from otdabench.api.baseline import Classifier as Classifier
    from otdabench.api.dataset import UNLABELLED as UNLABELLED
    from otdabench.api.dataset import Dataset as Dataset
    from otdabench.api.dataset import Domain as Domain
    from otdabench.api.dataset import MissingLabelsError as MissingLabelsError
    from otdabench.api.dataset import ShotList as ShotList
    from otdabench.api.dataset import Split as Split
    from otdabench.api.episode import Episode as Episode
    from otdabench.api.executor import Batch as Batch
    from otdabench.api.executor import Executor as Executor
    from otdabench.api.generator import Anchors as Anchors
    from otdabench.api.generator import Generator as Generator
    from otdabench.api.inputs import Arrays as Arrays
    from otdabench.api.inputs import ImageFormat as ImageFormat
    from otdabench.api.inputs import Inputs as Inputs
    from otdabench.api.inputs import Pictures as Pictures
    from otdabench.api.inputs import RowShape as RowShape
    from otdabench.api.matrices import LazyMatrix as LazyMatrix
    from otdabench.api.model import SourceModel as SourceModel
    from otdabench.api.plugin import Plugin as Plugin
    from otdabench.api.problem import Problem as Problem
    from otdabench.api.rows import LabelledRows as LabelledRows
    from otdabench.api.rows import Rows as Rows
    from otdabench.api.selector import Predict as Predict
    from otdabench.api.selector import Selector as Selector
    from otdabench.api.solver import Solver as Solver
    from otdabench.api.solver import Transport as Transport
    from otdabench.errors import ContractError as ContractError
    from otdabench.errors import InputError as InputError
    from otdabench.errors import Skip as Skip
    from otdabench.errors import Unconverged as Unconverged
    from otdabench.errors import unknown as unknown
    from otdabench.hookspecs import hookimpl as hookimpl
    from otdabench.progress import track as track
    from otdabench.report.api import Figure as Figure
    from otdabench.report.api import Format as Format
    from otdabench.report.api import Metric as Metric
    from otdabench.report.api import Section as Section
    from otdabench.report.frame import table as table
    from otdabench.results.predictions import Predictions as Predictions
    from otdabench.runner.suite_runner import run as run
    from otdabench.transport.solving import Coupling as Coupling
    from otdabench.transport.solving import couple as couple
else:
    _NAMES_BY_MODULE = {
        "adapt.estimator": ["Adapter"],
        "api.backbone": ["Backbone"],
        "api.baseline": ["Baseline", "Classifier"],
        "api.dataset": [
            "UNLABELLED",
            "Dataset",
            "Domain",
            "MissingLabelsError",
            "ShotList",
            "Split",
        ],
        "api.episode": ["Episode"],
        "api.executor": ["Batch", "Executor"],
        "api.generator": ["Anchors", "Generator"],
        "api.inputs": ["Arrays", "ImageFormat", "Inputs", "Pictures", "RowShape"],
        "api.matrices": ["LazyMatrix"],
        "api.model": ["SourceModel"],
        "api.plugin": ["Plugin"],
        "api.problem": ["Problem"],
        "api.rows": ["LabelledRows", "Rows"],
        "api.selector": ["Predict", "Selector"],
        "api.solver": ["Solver", "Transport"],
        "transport.solving": ["Coupling", "couple"],
        "errors": ["ContractError", "InputError", "Skip", "Unconverged", "unknown"],
        "hookspecs": ["hookimpl"],
        "progress": ["track"],
        "report.api": ["Figure", "Format", "Metric", "Section"],
        "report.frame": ["table"],
        "results.predictions": ["Predictions"],
        "runner.suite_runner": ["run"],
    }
    _MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'otdabench' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"otdabench.{_MODULES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
