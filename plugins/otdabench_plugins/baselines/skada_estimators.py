"""The classifiers of the skada library."""

import inspect
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

import otdabench as ob
from otdabench.toolkit.numerics import variances_of
from otdabench_plugins.baselines.source_sample import MovesSource

Estimator = Literal[
    "CORAL",
    "ClassRegularizerOTMapping",
    "DASVMClassifier",
    "DensityReweight",
    "DiscriminatorReweight",
    "EntropicOTMapping",
    "GaussianReweight",
    "JCPOTLabelProp",
    "JDOTClassifier",
    "KLIEPReweight",
    "KMMReweight",
    "LinearOTMapping",
    "MMDLSConSMapping",
    "MMDTarSReweight",
    "MultiLinearMongeAlignment",
    "NearestNeighborReweight",
    "OTLabelProp",
    "OTMapping",
    "SubspaceAlignment",
    "TransferComponentAnalysis",
    "TransferJointMatching",
    "TransferSubspaceLearning",
]

_SOURCE, _TARGET, _UNLABELLED = 1, -1, -1
_OWN_RULES = ("DASVMClassifier", "JDOTClassifier")
"""Estimators that do not end in the classifier that they are given, and give no probabilities."""


class Skada(MovesSource):
    """An estimator of skada (Gnassounou et al. 2024), on the source model's features."""

    name = "skada"
    version = 2
    requires = ("skada",)
    always_shown = ("estimator",)

    estimator: Estimator = "CORAL"
    """Its name in skada."""

    arguments: dict[str, bool | int | float | str | None] = Field(default={})
    """Keyword arguments for it, such as `{reg: 0.1}`."""

    classifier: Literal["logistic", "own"] = "logistic"
    """The final classifier: logistic regression under `penalty`, or the estimator's default."""

    @property
    def uses_labels(self) -> bool:
        return self.target_labels and not self.estimator.endswith("Classifier")  # Those cannot.

    def fit(self, episode: ob.Episode) -> ob.Classifier:
        import sklearn

        if self.estimator == "DASVMClassifier" and episode.classes != 2:
            raise ob.Skip("skada's DASVMClassifier takes two classes only")
        source, labelled, unlabelled = self.sample(episode), episode.labelled, episode.unlabelled
        features = _array(torch.cat([source.features, labelled.features, unlabelled.features]))
        known = torch.cat([source.labels, labelled.labels]).cpu().numpy()
        labels = np.concatenate([known, np.full(len(unlabelled), _UNLABELLED)])
        domains = np.where(np.arange(len(labels)) < len(source), _SOURCE, _TARGET)
        variance = float(variances_of(torch.from_numpy(features)).sum()) or 1.0
        weighting = {}
        if (
            self.uses_labels
            and labelled
            and self.classifier == "logistic"
            and not self.estimator.endswith("Reweight")
        ):
            # As in `source-transport`, the labelled target rows weigh as much as the source.
            sizes = np.where(domains == _SOURCE, len(source), len(labelled))
            weighting["sample_weight"] = len(known) / (2 * sizes)
        with sklearn.config_context(enable_metadata_routing=True):  # It carries the domains.
            estimator = self._build(c=1 / (self.penalty * variance * len(known)))
            estimator.fit(features, labels, sample_domain=domains, **weighting)

        classes, device = episode.classes, episode.device
        is_logistic = self.classifier == "logistic" and self.estimator not in _OWN_RULES

        def classify(rows: ob.Rows) -> Tensor:
            points, domains = _array(rows.features), np.full(len(rows), _TARGET)
            with sklearn.config_context(enable_metadata_routing=True):
                if not is_logistic:
                    return (
                        torch.tensor(estimator.predict(points, sample_domain=domains))
                        .long()
                        .to(device)
                    )
                chances = np.zeros((len(rows), classes), np.float32)
                present = estimator[-1].get_estimator().classes_.astype(int)
                chances[:, present] = estimator.predict_proba(points, sample_domain=domains)
            return torch.from_numpy(chances).to(device)

        return classify

    def _build(self, c: float) -> Any:
        import skada

        make = getattr(skada, self.estimator)
        valid = [name for name in inspect.signature(make).parameters if name != "kwargs"][1:]
        if wrong := sorted(set(self.arguments) - set(valid)):
            raise ob.InputError(
                f"{self.estimator} has no argument {wrong[0]!r}; choose from: {', '.join(valid)}"
            )
        arguments: dict[str, Any] = dict(self.arguments)
        if self.classifier == "logistic":
            final = logistic_regression(c, max_iter=2000)
            arguments["base_estimator"] = final.set_fit_request(sample_weight=True)
        estimator = make(**arguments)
        for _, step in getattr(estimator, "steps", []):
            step.mask_target_labels = False  # Only the drawn rows' labels are there to be seen.
        return estimator


def _array(features: Tensor) -> Any:
    return features.cpu().double().numpy()


def logistic_regression(c: float, **options: Any) -> Any:
    """scikit-learn's, which takes the penalty's strength as `C` before 1.10 and `alpha` after."""
    from sklearn.linear_model import LogisticRegression

    strength = {"alpha": 1 / c} if "alpha" in LogisticRegression().get_params() else {"C": c}
    return LogisticRegression(**strength, **options)
