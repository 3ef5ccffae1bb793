"""The built-in metrics. All are in percent."""

import numpy as np
from numpy.typing import NDArray

import otdabench as ob
from otdabench.results.records import Record

_CALIBRATION_BINS = 15


class Accuracy(ob.Metric):
    """The share of rows that are right."""

    name = "accuracy"
    version = 1
    title = "Accuracy"

    def score(self, predictions: ob.Predictions) -> float:
        return 100 * float(np.mean(predictions.predicted == predictions.true))

    def stored(self, record: Record) -> float | None:
        return record.accuracy


class BalancedAccuracy(ob.Metric):
    """The mean of the accuracies of the classes that have scored rows."""

    name = "balanced_accuracy"
    version = 1
    title = "Balanced accuracy"

    def score(self, predictions: ob.Predictions) -> float:
        right, rows, _ = _counts(predictions)
        return 100 * float(np.mean(right[rows > 0] / rows[rows > 0]))

    def stored(self, record: Record) -> float | None:
        return record.balanced_accuracy


class MacroF1(ob.Metric):
    """The mean F1 score of the classes that have scored rows or were predicted."""

    name = "macro_f1"
    version = 1
    title = "Macro F1"

    def score(self, predictions: ob.Predictions) -> float:
        right, rows, answers = _counts(predictions)
        both = rows + answers
        return 100 * float(np.mean(2 * right[both > 0] / both[both > 0]))


class HScore(ob.Metric):
    """The harmonic mean of the known classes' mean accuracy and the accuracy on "unknown"."""

    name = "h_score"
    version = 1
    title = "H-score"

    def score(self, predictions: ob.Predictions) -> float | None:
        if predictions.unknown is None:
            return None
        right, rows, _ = _counts(predictions)
        accuracies = {label: right[label] / rows[label] for label in np.flatnonzero(rows).tolist()}
        unknown = accuracies.pop(predictions.unknown, None)
        if unknown is None or not accuracies:
            return None
        known = np.mean(list(accuracies.values()))
        return float(200 * known * unknown / (known + unknown)) if unknown else 0.0


class CalibrationError(ob.Metric):
    """Expected calibration error: the gap between confidence and accuracy, over 15 equal bins."""

    name = "calibration_error"
    version = 1
    title = "Calibration error"
    higher_is_better = False

    def score(self, predictions: ob.Predictions) -> float | None:
        if (confidence := predictions.confidence) is None:
            return None
        # A bin holds its upper edge. Stored confidences lie exactly on edges, hence the rounding.
        bins = np.ceil(np.round(confidence * _CALIBRATION_BINS, 6)).clip(1).astype(np.int64)
        gaps = np.bincount(bins, (predictions.predicted == predictions.true) - confidence)
        return 100 * float(np.abs(gaps).sum()) / len(confidence)


def _counts(predictions: ob.Predictions) -> list[NDArray[np.intp]]:
    """For each class: its rows that are right, all its rows, and the rows that were given it."""
    predicted, true = predictions.predicted, predictions.true
    classes = 1 + max(predicted.max(), true.max())
    return [np.bincount(x, minlength=classes) for x in (true[predicted == true], true, predicted)]


@ob.hookimpl
def otdabench_metrics() -> list[type[ob.Metric]]:
    return [Accuracy, BalancedAccuracy, MacroF1, HScore, CalibrationError]
