"""`Adapter`: any method as a scikit-learn classifier."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Self, cast, get_args

import cloudpickle
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)
from torch import Tensor, nn

from otdabench import fitting
from otdabench.adapt.adaptation import (
    DEFAULT_METHOD,
    Adaptation,
    Answers,
    method_of,
    only,
    read_method,
)
from otdabench.adapt.own_model import OwnModel
from otdabench.api.backbone import Backbone
from otdabench.api.inputs import Arrays, Inputs
from otdabench.api.plugin import Plugin
from otdabench.errors import InputError, unknown
from otdabench.registry import PluginSource, Registry
from otdabench.results.records import LabelSpace
from otdabench.runner.domains import Table
from otdabench.runner.task import Task
from otdabench.suite.document import document_of
from otdabench.suite.grids import read_choices
from otdabench.suite.loader import read_normalisation

Array = NDArray[Any]


class BadInputError(InputError, ValueError):
    """What scikit-learn's tools expect of bad input, and otdabench's callers too."""


class Adapter(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier for a target domain, fitted by any otdabench method. It writes no files.

    Parameters
    ----------
    method : a baseline's or solver's name, `"GENERATOR + SOLVER"`, a dict as in a suite, a
        `Baseline`, or a pair of a `Generator` and a `Solver`.
    backbone : a name, a dict as in a suite, a `Backbone`, or a trained torch module.
    normalise : `"l2"`, `"standardise"` or a list of these, as in a suite.
    label_space : `"shared"`, `"partial"` or `"open"`. Under `"open"`, −1 answers "unknown".
    seed, device, plugins : as in a suite and in `otdabench.run`.

    Attributes
    ----------
    classes_ : the source's labels, sorted.
    transduction_ : the label of each target row that `fit` was given, in their order.
    label_distributions_ : those rows' probabilities.
    network_ : the torch module that the method trained, or None.
    """

    # Scikit-learn's metadata routing then passes these on without being asked to.
    __metadata_request__fit = dict.fromkeys(("sample_domain", "labelled"), True)
    __metadata_request__predict = dict.fromkeys(("sample_domain", "allow_source"), True)
    __metadata_request__predict_proba = __metadata_request__predict
    __metadata_request__score = dict.fromkeys(
        ("sample_domain", "allow_source", "sample_weight", "labelled"), True
    )

    def __init__(
        self,
        method: Any = DEFAULT_METHOD,
        backbone: Any = "identity",
        *,
        normalise: str | Sequence[str] | None = None,
        label_space: str = "shared",
        seed: int = 0,
        device: str = "auto",
        plugins: PluginSource | Sequence[PluginSource] = (),
    ) -> None:
        self.method = method
        self.backbone = backbone
        self.normalise = normalise
        self.label_space = label_space
        self.seed = seed
        self.device = device
        self.plugins = plugins

    def fit(self, X: Any, y: Any, sample_domain: Any = None, labelled: Any = None) -> Self:  # noqa: N803
        """Rows with a negative `sample_domain` are the target, where `y == -1` is unlabelled.

        Without `sample_domain`, the unlabelled rows are the target. Where −1 is also a class,
        `labelled` must say which rows have a label.
        """
        with _as_value_error():
            inputs = self._inputs(X, reset=True)
            if y is None:
                raise InputError("fit requires y to be passed, but the target y is None")
            y = _labels(y)
            check_consistent_length(range(len(inputs)), y)
            in_target, known = _roles(y, sample_domain, labelled)
            task, order = self._task(inputs, y, sample_domain, in_target, known)
            sources: Any = (
                self.plugins if isinstance(self.plugins, list | tuple) else [self.plugins]
            )
            registry = Registry(sources) if sources else _installed(tuple(sys.path))
            backbone = self._backbone(registry, task.source.inputs)
            normalise = self.normalise and document_of(self.normalise, "normalise")
            normalisation = read_normalisation(normalise, backbone, registry) if normalise else None
            self._adaptation = Adaptation(
                task, self._method(registry), backbone, normalisation, self.seed, self.device
            )
        for message in self._adaptation.warnings:
            warnings.warn(message, stacklevel=2)
        if not in_target.any():
            warnings.warn(
                "there are no target rows, so nothing is adapted: pass `sample_domain`",
                stacklevel=2,
            )
        found, fitted = self._adaptation.transduction, self._adaptation.fitted
        self.transduction_ = self._named(found.classes[order])
        self.label_distributions_ = self._probabilities(found)[order]
        self.network_ = getattr(fitted and fitted.classifier, "network", None)
        return self

    def predict(self, X: Any, sample_domain: Any = None, allow_source: bool = True) -> Array:  # noqa: N803
        """Label new target rows by the method's rule. The source model labels any source rows."""
        return self._named(self._answers(X, sample_domain, allow_source).classes)

    def predict_proba(self, X: Any, sample_domain: Any = None, allow_source: bool = True) -> Array:  # noqa: N803
        """A column for each of `classes_`. A method that gives no probabilities gives 0 and 1."""
        return self._probabilities(self._answers(X, sample_domain, allow_source))

    def score(
        self,
        X: Any,  # noqa: N803
        y: Any,
        sample_domain: Any = None,
        sample_weight: Any = None,
        allow_source: bool = True,
        labelled: Any = None,
    ) -> float:
        """The accuracy on the rows that have a label."""
        predicted, y = self.predict(X, sample_domain, allow_source), _labels(y)
        check_consistent_length(predicted, y)
        is_class = _is_mark(self.classes_).any() or self.label_space == "open"
        known = (
            ~pd.isna(y) & (is_class | ~_is_mark(y)) if labelled is None else np.asarray(labelled)
        )
        if not known.any():
            raise BadInputError("no row has a label to score against")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        if self.label_space == "open":
            y = np.where(pd.Series(y).isin(self.classes_), y.astype(object), -1)
        right = predicted[known].astype(object) == y[known].astype(object)
        return float(accuracy_score(np.ones_like(right), right, sample_weight=weights))

    def __getstate__(self) -> dict[str, Any]:
        """Methods' classifiers are closures, which plain pickle cannot hold."""
        state = dict(super().__getstate__())
        return state | {
            name: cloudpickle.dumps(state[name]) for name in _PICKLED_WHOLE if name in state
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        fitted = {name: cloudpickle.loads(state[name]) for name in _PICKLED_WHOLE if name in state}
        super().__setstate__(state | fitted)

    def _inputs(self, rows: Any, reset: bool) -> Inputs:
        if isinstance(rows, Inputs):
            return rows
        rows = _untorched(rows)
        names = getattr(self, "feature_names_in_", None)
        if (
            not reset
            and isinstance(rows, pd.DataFrame)
            and set(rows) == set(() if names is None else names)
        ):
            rows = rows[names]  # Columns are matched by name, as in a suite.
        rows = validate_data(self, rows, reset=reset, allow_nd=True, dtype="numeric")
        is_module, shape = isinstance(self.backbone, nn.Module), rows.shape[1:]
        if rows.dtype == np.uint8 and rows.ndim > 2:
            channels_first = rows.ndim == 4 and shape[0] in (1, 3) and shape[2] not in (1, 3)
            return Arrays(rows.transpose(0, 2, 3, 1) if channels_first else rows)
        if rows.ndim > 2 and not is_module and np.prod(shape) != shape[0]:
            raise InputError(
                f"rows of shape {shape} must be uint8 images, or go to your own module"
            )
        if reset:
            self._row_shape = shape if len(shape) > 1 and is_module else None
        return Arrays(rows.reshape(len(rows), -1))

    def _task(
        self, inputs: Inputs, y: Array, sample_domain: Any, in_target: Array, known: Array
    ) -> tuple[Task, Array]:
        """The task, and the order that puts its target rows back as they came."""
        if self.label_space not in get_args(LabelSpace):
            raise InputError(unknown("label_space", str(self.label_space), get_args(LabelSpace)))
        given = y[known] if y.dtype != object else np.array(y[known].tolist())
        check_classification_targets(given)
        self.classes_ = np.unique(given[~in_target[known]])
        if len(self.classes_) < 2:
            found = (
                "one class" if len(self.classes_) else "no rows: give them a `sample_domain` from 0"
            )
            raise InputError(f"the source has {found}")
        if len(strays := np.setdiff1d(given, self.classes_)) and self.label_space != "open":
            raise InputError(f"the target has labels that the source lacks: {strays[:5].tolist()}")
        labels = np.full(len(y), -1)
        labels[known] = np.where(
            np.isin(given, strays), len(self.classes_), np.searchsorted(self.classes_, given)
        )
        domains = (
            np.zeros(len(y)) if sample_domain is None else np.asarray(_untorched(sample_domain))
        )
        self._sources, origins = np.unique(domains[~in_target], return_inverse=True)
        digests = inputs.digests()

        def table(mask: Array, origins: Array) -> Table:
            order = np.argsort(digests[mask], kind="stable")
            rows = np.flatnonzero(mask)[order]
            return Table(inputs.take(rows), labels[rows], digests[rows], origins[order])

        source, target = table(~in_target, origins), table(in_target, np.arange(in_target.sum()))
        names, rows = list(map(str, self.classes_)), np.arange(len(target))
        task = Task(
            names,
            cast(LabelSpace, self.label_space),
            source,
            source.take(slice(1)),
            target,
            rows,
            rows,
            {},
            (),
        )
        return task, np.argsort(target.origins)

    def _method(self, registry: Registry) -> fitting.Method:
        if method := method_of(self.method):
            return method
        if isinstance(self.method, Plugin):
            raise InputError(f"a {self.method.kind} is half a method: give `(generator, solver)`")
        return read_method(document_of(self.method, "method"), registry)[1]

    def _backbone(self, registry: Registry, source: Inputs) -> Backbone:
        if isinstance(self.backbone, nn.Module):
            if self.normalise:
                raise InputError("`normalise` fits a new head, and would discard your module's own")
            labels = [
                int(each) if isinstance(each, float) else each for each in self.classes_.tolist()
            ]
            shape = getattr(self, "_row_shape", None)
            return OwnModel(
                module=self.backbone,
                row_shape=shape,
                labels=tuple(labels),
                example=source.take(slice(64)),
            )
        if isinstance(self.backbone, Backbone):
            return self.backbone
        choices = read_choices(document_of(self.backbone, "backbone"), Backbone, registry)
        return cast(Backbone, only(choices, "backbone").plugin)

    def _answers(self, rows: Any, sample_domain: Any, allow_source: bool) -> Answers:
        check_is_fitted(self)
        with _as_value_error():
            inputs = self._inputs(rows, reset=False)
            if sample_domain is None:
                return self._adaptation.predict(inputs)
            domains = np.maximum(_domains(sample_domain, len(inputs)), -1)
            if not allow_source and (domains >= 0).any():
                raise InputError("there are source rows, though `allow_source` is false")
            classes, probabilities = np.empty(len(inputs), np.int64), []
            for domain in np.unique(domains):
                source = None if domain < 0 else int((self._sources == domain).argmax())
                found = self._adaptation.predict(inputs.take(domains == domain), source)
                classes[domains == domain] = found.classes
                probabilities.append(self._probabilities(found))
        order = np.argsort(np.argsort(domains, kind="stable"))
        return Answers(classes, np.concatenate(probabilities)[order])

    def _named(self, classes: Array) -> Array:
        if self.label_space != "open":
            return np.asarray(self.classes_[classes])
        is_signed = self.classes_.dtype.kind in "if"
        return np.asarray(
            np.array([*self.classes_.tolist(), -1], None if is_signed else object)[classes]
        )

    def _probabilities(self, found: Answers) -> Array:
        """What an unknown row's probabilities lack of 1 is that of "unknown"."""
        count = len(self.classes_)
        given = (
            np.eye(count + 1)[found.classes] if found.probabilities is None else found.probabilities
        )
        return np.asarray(given[:, :count])


_PICKLED_WHOLE = ("_adaptation", "network_")


@lru_cache(maxsize=1)
def _installed(search_path: tuple[str, ...]) -> Registry:
    """Finding the installed plugins takes longer than a small fit."""
    return Registry()


@contextmanager
def _as_value_error() -> Iterator[None]:
    try:
        yield
    except (InputError, ValueError) as error:
        raise BadInputError(str(error)) from error


def _untorched(values: Any) -> Any:
    if not isinstance(values, Tensor):
        return values
    return (values.float() if values.is_floating_point() else values).detach().cpu().numpy()


def _labels(y: Any) -> Array:
    labels: Array = column_or_1d(np.asarray(_untorched(y)), warn=True)
    return labels


def _is_mark(y: Array) -> Array:
    """Whether each label is −1, which an array of text holds as text."""
    return np.asarray(
        pd.Series(y, dtype=object).isin([-1, "-1"]) if y.dtype.kind in "OUS" else y == -1
    )


def _domains(sample_domain: Any, rows: int) -> Array:
    domains = np.asarray(_untorched(sample_domain))
    if domains.dtype.kind not in "iuf" or domains.shape != (rows,):
        raise InputError(
            f"`sample_domain` must be a number for each of the {rows:,} rows: negative in the "
            f"target. It is {domains.dtype} of shape {domains.shape}"
        )
    return domains.astype(float)


def _roles(y: Array, sample_domain: Any, labelled: Any) -> tuple[Array, Array]:
    """Which rows are the target's, and which have a label."""
    missing, marked = pd.isna(y), _is_mark(y)
    if labelled is not None:
        known = np.asarray(_untorched(labelled))
        if known.dtype != bool or known.shape != y.shape or (known & missing).any():
            raise InputError(
                "`labelled` must be true or false for each row, and false where y is missing"
            )
    elif sample_domain is None and len(pd.unique(y[~missing & ~marked])) < 2:
        known = ~missing  # −1 is one of two classes.
    else:
        known = ~missing & ~marked
    if sample_domain is None:
        if missing.any() and labelled is None:
            raise InputError(
                "y contains NaN or None: say which rows are the target by `sample_domain`"
            )
        return ~known, known
    in_target = _domains(sample_domain, len(y)) < 0
    if labelled is None and (marked & ~in_target).any():
        if (marked & in_target).any():
            raise InputError(
                "−1 is a source class too, so it cannot mark unlabelled rows: pass `labelled`, a "
                "mask that is true for the rows that have a label"
            )
        known = ~missing
    if not known[~in_target].all():
        raise InputError("a source row has no label: leave it out, or give it a negative domain")
    return in_target, known
