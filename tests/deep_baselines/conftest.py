from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import otdabench as ob
from otdabench.toolkit.episodes import episode_of, train_model

CLASSES = 3


class Tiny(ob.Backbone):
    """An untrained model: no encoder for vectors, and one convolution for images."""

    name = "tiny"

    def build(self, shape, classes):
        if len(shape) == 1:
            return ob.SourceModel(nn.Identity(), nn.Linear(shape[0], classes))
        layers = nn.Conv2d(3, 4, 4, stride=4), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten()
        return ob.SourceModel(nn.Sequential(*layers), nn.Linear(16, classes), ob.ImageFormat(8))

    def fit(self, model, source):
        pass


def blobs(rows, shift, seed):
    """Three tight classes, one on each axis. A shift makes all look like the first."""
    labels = np.arange(rows) % CLASSES
    points = np.random.default_rng(seed).normal(scale=0.4, size=(rows, 4))
    points[np.arange(rows), labels] += 4
    points[:, 0] += shift
    return ob.Split(ob.Arrays(points), labels)


def bars(rows, seed):
    """Noisy images with a bright bar, whose height is the class."""
    labels = np.arange(rows) % CLASSES
    images = np.random.default_rng(seed).integers(0, 60, (rows, 8, 8), dtype=np.uint8)
    for image, label in zip(images, labels, strict=True):
        image[3 * label : 3 * label + 2] += 190
    return ob.Split(ob.Arrays(images), labels)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def vectors():
    """Makes an episode whose row i, in every set, has class i % 3."""

    def make(shift=0.0, device="cpu"):
        source = blobs(90, 0, 0)
        model = train_model(Tiny(), source, device)
        return episode_of(model, source, blobs(6, shift, 1), blobs(60, shift, 2).inputs)

    return make


@pytest.fixture
def images():
    source = bars(24, 0)
    return episode_of(train_model(Tiny(), source), source, bars(3, 1), bars(12, 2).inputs)


@pytest.fixture
def predict():
    def run(baseline, episode, **changes):
        torch.manual_seed(0)
        episode = replace(episode, **changes)
        return baseline.fit(episode)(episode.unlabelled).argmax(dim=1)

    return run


@pytest.fixture
def accuracy(predict):
    def score(baseline, episode, **changes):
        predicted = predict(baseline, episode, **changes).cpu()
        return (predicted == torch.arange(len(predicted)) % CLASSES).float().mean().item()

    return score
