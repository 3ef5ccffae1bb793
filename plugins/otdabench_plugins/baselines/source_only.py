"""No adaptation."""

import otdabench as ob


class SourceOnly(ob.Baseline):
    """The source model, unchanged."""

    name = "source-only"
    version = 1
    group = "Controls"

    @property
    def uses_labels(self) -> bool:
        return False

    def fit(self, episode: ob.Episode) -> ob.Classifier:
        model = episode.model
        return lambda rows: model.logits(rows.features).softmax(dim=1)
