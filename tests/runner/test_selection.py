import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import otdabench as ob

seen = []


class Tempered(ob.Baseline):
    name = "tempered"
    temperature: float

    @property
    def uses_labels(self):
        return False

    def fit(self, episode):
        def classify(rows):
            probabilities = (episode.model.logits(rows.features) / self.temperature).softmax(dim=1)
            seen.append((episode, probabilities.double().numpy()))
            return probabilities

        return classify


@pytest.mark.parametrize(("evaluation", "calls"), [("transductive", 2), ("inductive", 6)])
def test_selectors_without_labels_equal_their_formulas(lab, evaluation, calls):
    seen.clear()
    grid = {"use": "tempered", "temperature": [0.2, 5]}
    method = {"baseline": grid, "select": ["information-maximisation", "neighbourhood-density"]}
    lab.run({"methods": method, "seeds": 1, "evaluation": evaluation}, plugins=Tempered)
    assert len(seen) == calls and not any(len(episode.labelled) for episode, _ in seen)
    metrics, probabilities = lab.results()[-1].record.metrics, seen[-1][1]
    information = entropy(probabilities.mean(axis=0)) - entropy(probabilities, axis=1).mean()
    similarity = cosine_similarity(probabilities) - np.diag(np.full(len(probabilities), np.inf))
    density = entropy(softmax(similarity / 0.05, axis=1), axis=1).mean()
    assert metrics["criterion:information-maximisation"] == pytest.approx(information, abs=1e-4)
    assert metrics["criterion:neighbourhood-density"] == pytest.approx(density, abs=1e-4)
    report = (lab.folder / "out/leaderboard.md").read_text()
    assert "tempered(temperature=0.2) (selected" in report


class Neighbours(ob.Baseline):
    name = "neighbours"
    k: int

    def fit(self, episode):
        seen.append(episode.labelled)
        fitted = KNeighborsClassifier(self.k).fit(
            episode.labelled.features, episode.labelled.labels
        )
        return lambda rows: torch.as_tensor(fitted.predict(rows.features))


def test_cross_validation_equals_scikit_learns_and_changes_no_score(lab):
    method = {"baseline": {"use": "neighbours", "k": [1, 5]}}
    before = lab.run({"methods": method, "seeds": 1}, plugins=Neighbours).accuracy.tolist()
    shots = seen[-1]
    method["select"] = {"use": "cross-validation", "folds": 9, "label": "cv"}
    assert lab.run({"methods": method, "seeds": 1}, plugins=Neighbours).accuracy.tolist() == before
    for cell, k in zip(lab.results(), (1, 5), strict=True):
        expected = cross_val_score(
            KNeighborsClassifier(k), shots.features, shots.labels, cv=LeaveOneOut()
        )
        assert cell.record.metrics["criterion:cv"] == pytest.approx(100 * expected.mean())
        assert cell.record.metrics["criterion_labels:cv"] == 9


def test_without_a_split_only_an_oracle_or_a_selector_can_select(lab):
    datasets = {name: {"use": "arrays", "path": name, "split": "none"} for name in ("lab", "field")}
    method = {"solver": {"use": "sinkhorn", "reg": [0.1, 10]}}
    suite = {"datasets": datasets, "shots": 0, "seeds": 1}
    with pytest.raises(ob.InputError, match="nothing can be selected on validation rows"):
        lab.run(suite | {"methods": method | {"select": True}})
    frame = lab.run(suite | {"methods": method | {"select": ["oracle", "cross-validation"]}})
    assert len(frame) == 2 and frame.warnings.str.contains("needs 2 shots").all()
    assert "oracle" in (lab.folder / "out/leaderboard.md").read_text().lower()


def test_a_point_of_a_selected_grid_cannot_also_stand_alone(lab):
    grid = {"solver": {"use": "sinkhorn", "reg": [0.1, 10]}, "select": True}
    plain = {"solver": {"use": "sinkhorn", "reg": 0.1}, "label": "the paper's"}
    for methods in ([plain, grid], [grid, plain], [grid, grid | {"select": "oracle"}]):
        with pytest.raises(ob.InputError, match=r"suite.yaml:\d+: .* another `select`"):
            lab.run({"methods": methods})


def test_a_selectors_options_count(lab):
    found = []
    for temperature in (0.05, 5):
        selector = {"use": "neighbourhood-density", "temperature": temperature, "label": "own"}
        lab.run({"methods": {"solver": {"use": "sinkhorn", "reg": [1, 2]}, "select": selector}})
        found.append(lab.results()[0].record.metrics["criterion:own"])
    assert found[0] < found[1]


def test_a_train_split_without_labels_cannot_be_validated_on(lab):
    features, labels = lab.load("field/train")
    lab.save("field/train", features, np.full_like(labels, -1))
    frame = lab.run(
        {"methods": {"solver": "emd"}, "evaluation": ["transductive", "validation"], "shots": 0}
    )
    assert frame.status.tolist() == ["ok", "ok", "skipped", "skipped"]
