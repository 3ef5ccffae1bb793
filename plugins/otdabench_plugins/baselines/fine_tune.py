"""Supervised training, the control for every deep baseline."""

from otdabench.toolkit.training import DeepBaseline, Run
from otdabench.toolkit.training_network import Network


class FineTune(DeepBaseline):
    """Cross-entropy on source rows and labelled target rows.

    With `target_labels: false` it is source-only training of the network that most deep baselines
    use, for the same steps.
    """

    name = "fine-tune"
    version = 1
    group = "Deep controls"
    always_shown = ("mode", "target_labels")
    needs_unlabelled = False

    target_labels: bool = True
    """Also train on the labelled target rows, which make up half of each labelled batch."""

    def train(self, run: Run) -> Network:
        return run.supervised()
