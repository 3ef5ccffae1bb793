import numpy as np
import pytest
import torch
from pydantic import ValidationError
from torch import nn

import otdabench as ob
from otdabench.toolkit.episodes import train_model
from otdabench_plugins.backbones import trained
from otdabench_plugins.backbones.identity import Identity
from otdabench_plugins.backbones.picnn import Picnn
from otdabench_plugins.backbones.small_cnn import SmallCnn
from otdabench_plugins.backbones.strided_cnn import StridedCnn


def rows_seen(backbone, labels):
    """Train a line on 50 one-hot rows. Gives the batches trained on, and the rows checked on."""
    network, seen = nn.Linear(50, 2), {True: [], False: []}

    def read(positions):
        seen[network.training].append(positions.tolist())
        return torch.eye(50)[positions]

    backbone.train(network, read, labels)
    return seen[True], {row for batch in seen[False] for row in batch}


def test_an_epoch_visits_every_row_in_full_batches():
    batches, _ = rows_seen(SmallCnn(epochs=2, batch_size=7), torch.arange(50) % 2)
    assert [len(batch) for batch in batches] == [7] * 16
    assert set(np.ravel(batches[:8])) == set(np.ravel(batches[8:])) == set(range(50))


def test_training_stops_at_the_first_epoch_that_reaches_the_accuracy():
    backbone = SmallCnn(stop_accuracy=100, batch_size=5, learning_rate=0.5)
    batches, checked = rows_seen(backbone, torch.zeros(50, dtype=torch.long))
    assert len(batches) == 9
    assert len(checked) == 5
    assert checked.isdisjoint(np.ravel(batches))


def test_an_accuracy_out_of_reach_is_reported():
    torch.manual_seed(0)
    with pytest.warns(UserWarning, match="below `stop_accuracy`"):
        batches, _ = rows_seen(SmallCnn(stop_accuracy=100, epochs=3), torch.arange(50) % 2)
    assert len(batches) == 3


def test_steps_and_epochs_exclude_each_other():
    with pytest.raises(ValidationError, match="not both"):
        SmallCnn(steps=1, epochs=1)


def test_divergence_is_an_error(digits):
    with pytest.raises(ob.InputError, match="learning_rate"):
        train_model(Picnn(learning_rate=1e12, steps=10), digits[0])


def test_reading_in_batches_trains_the_same_model(pictures, monkeypatch):
    backbone = SmallCnn(width=2, steps=3, batch_size=4)
    kept = train_model(backbone, pictures)
    monkeypatch.setattr(trained, "bytes_to_keep", lambda device: 0)
    torch.testing.assert_close(train_model(backbone, pictures).state_dict(), kept.state_dict())


@pytest.mark.parametrize(
    "backbone",
    [
        Identity(),
        SmallCnn(width=8, steps=100, batch_size=32, learning_rate=0.02),
        Picnn(image_size=8, hidden=(30,), steps=200, learning_rate=0.05),
    ],
    ids=lambda backbone: backbone.name,
)
def test_real_digits_are_learnt(backbone, digits, accuracy):
    assert accuracy(train_model(backbone, digits[0]), digits[1]) > 85


def test_identity_keeps_feature_vectors():
    rows = np.random.default_rng(0).normal(size=(6, 3)).astype(np.float32)
    model = train_model(Identity(image_size=8), ob.Split(ob.Arrays(rows), np.arange(6) % 2))
    assert np.array_equal(model.encode(ob.Arrays(rows)), rows)


def test_identity_gives_a_target_the_sources_size(digits, pictures):
    assert train_model(Identity(), digits[1]).encode(pictures.inputs).shape == (8, 64)
    with pytest.raises(ob.InputError, match="image_size"):
        train_model(Identity(), pictures)


def test_the_strided_network_ignores_brightness_and_tint():
    model = StridedCnn(width=4, bfloat16=False).create((3, 32, 32), 2).eval()
    images = torch.rand(2, 3, 32, 32) / 2
    tinted = images + torch.tensor([0.1, 0.4, 0.2])[:, None, None]
    torch.testing.assert_close(model.features(tinted), model.features(images))
    assert not torch.allclose(*model.features(images))
