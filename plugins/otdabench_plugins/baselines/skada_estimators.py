"""The classifiers of the skada library."""

import inspect
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

import otdabench as ob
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


class Skada(MovesSource):
    """An estimator of skada (Gnassounou et al. 2024), on the source model's features."""

    name = "skada"
    version = 1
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
        if self.estimator == "DASVMClassifier" and episode.classes != 2:
            raise ob.Skip("skada's DASVMClassifier takes two classes only")
        source, labelled, unlabelled = self.sample(episode), episode.labelled, episode.unlabelled
        features = _array(torch.cat([source.features, labelled.features, unlabelled.features]))
        known = torch.cat([source.labels, labelled.labels]).cpu().numpy()
        labels = np.concatenate([known, np.full(len(unlabelled), _UNLABELLED)])
        domains = np.where(np.arange(len(labels)) < len(source), _SOURCE, _TARGET)
        variance = float(features.var(axis=0).sum()) or 1.0
        estimator = self._build(c=1 / (self.penalty * variance * len(known)))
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
        estimator.fit(features, labels, sample_domain=domains, **weighting)

        def classify(rows: ob.Rows) -> Tensor:
            found = estimator.predict(
                _array(rows.features), sample_domain=np.full(len(rows), _TARGET)
            )
            return torch.from_numpy(found).to(source.labels)

        return classify

    def _build(self, c: float) -> Any:
        import skada
        import sklearn
        from sklearn.linear_model import LogisticRegression

        sklearn.set_config(enable_metadata_routing=True)  # skada passes the domains this way.
        make = getattr(skada, self.estimator)
        valid = [name for name in inspect.signature(make).parameters if name != "kwargs"][1:]
        if wrong := sorted(set(self.arguments) - set(valid)):
            raise ob.InputError(
                f"{self.estimator} has no argument {wrong[0]!r}; choose from: {', '.join(valid)}"
            )
        arguments: dict[str, Any] = dict(self.arguments)
        if self.classifier == "logistic":
            final = LogisticRegression(C=c, max_iter=2000)
            arguments["base_estimator"] = final.set_fit_request(sample_weight=True)
        estimator = make(**arguments)
        for _, step in getattr(estimator, "steps", []):
            step.mask_target_labels = False  # Only the drawn rows' labels are there to be seen.
        return estimator


def _array(features: Tensor) -> Any:
    return features.cpu().double().numpy()
