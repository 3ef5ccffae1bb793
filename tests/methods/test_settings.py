"""Every built-in method in the corners of the protocol, and what a baseline hands back."""

import pickle

import cloudpickle
import pytest
import torch

import otdabench as ob
from otdabench.toolkit.episodes import rows_of
from otdabench.toolkit.training import DeepBaseline
from otdabench_plugins.baselines import FineTune
from tests.methods.tasks import blobs, quick, task, titles

pytestmark = pytest.mark.filterwarnings("ignore")

SETTINGS = {
    "partial": task(classes=4, present=[1, 3], gap=6),
    "partial, 0 shots": task(classes=4, shots=0, present=[1, 3], gap=6),
    "one class left": task(present=[2], gap=6),
    "0 shots": task(shots=0, gap=6),
    "2 classes": task(classes=2, gap=6),
    "2 classes, 1 shot": task(classes=2, shots=1, gap=6),
}


@pytest.mark.parametrize("title", titles("generator", "solver", "baseline"))
@pytest.mark.parametrize("setting", SETTINGS)
def test_a_method_works_or_says_why_not(title, setting):
    made = SETTINGS[setting]
    try:
        predictions = made.predict(title)
    except ob.Skip as reason:
        assert "0 shots" in setting
        assert "labelled" in str(reason)
        return
    assert predictions.shape == made.unlabelled[1].shape
    assert set(predictions) <= set(made.source[1])
    if setting in ("0 shots", "2 classes"):
        assert made.accuracy(predictions) > 80


@pytest.mark.parametrize("title", titles("baseline"))
def test_a_classifier_survives_pickling_and_gives_probabilities(title):
    baseline = quick(*title.split())
    episode = task().episode(baseline.uses_labels)
    classify = baseline.fit(episode)
    new = rows_of(episode.model, ob.Arrays(blobs([5, 5, 5], 3, shift=1)[0]))
    found = classify(new)
    assert torch.equal(pickle.loads(cloudpickle.dumps(classify))(new), found)
    if title not in ("baseline nearest-mean", "baseline nearest-neighbour"):
        for each in (found, classify(episode.unlabelled)):
            assert each.shape[1:] == (3,)
            assert each.min() >= 0
            assert torch.allclose(each.sum(dim=1), torch.tensor(1.0), atol=1e-5)
    if isinstance(baseline, DeepBaseline) or baseline.name == "source-transport":
        logits = classify.network(episode.model.read(new.inputs))
        assert torch.allclose(logits.softmax(dim=1), found, atol=1e-5)


def test_a_deep_baseline_may_still_override_predict():
    class Shifted(FineTune):
        def predict(self, run, network, feed):
            return (super().predict(run, network, feed) + 1) % 3

    episode, found = task().episode(), []
    for baseline in (FineTune(steps=20), Shifted(steps=20)):
        torch.manual_seed(0)
        found.append(baseline.fit(episode)(episode.unlabelled))
    assert torch.equal((found[0].argmax(dim=1) + 1) % 3, found[1])


def test_can_says_when_it_has_not_learnt_the_source():
    with pytest.warns(ob.Unconverged, match="of the source right"):
        task(classes=8).predict("baseline can", steps=1, learning_rate=1e-9)
