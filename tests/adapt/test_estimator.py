import io

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils.estimator_checks import parametrize_with_checks
from torch import nn

import otdabench as ob
from tests.lab import blobs


def stacked(shots=3, shift=0.8):
    """Rows, masked labels, domains and true labels."""
    (source, ours), (target, theirs) = blobs(0, 30), blobs(1, 30, shift=shift)
    masked = np.where(np.arange(90) % 30 < shots, theirs, -1)
    return np.r_[source, target], np.r_[ours, masked], np.repeat([1, -2], 90), np.r_[ours, theirs]


X, Y, DOMAIN, TRUTH = stacked()


@pytest.mark.filterwarnings("ignore:there are no target rows")
@parametrize_with_checks([ob.Adapter()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("normalise", [None, ["standardise", "l2"]])
@pytest.mark.parametrize(
    "method",
    [
        {"baseline": "refined-transport"},
        {"generator": {"use": "fsgd", "jitter": True}, "solver": "emd"},
    ],
)
def test_the_transduction_is_that_of_a_suites_cell(lab, method, normalise):
    for name, rows in (("a", slice(90)), ("b", slice(90, None))):
        lab.save(name, X[rows], TRUTH[rows])
    data = {name: {"use": "arrays", "path": f"{name}.npz", "split": "none"} for name in "ab"}
    lab.run(
        {
            "datasets": data,
            "tasks": "a -> b",
            "methods": method,
            "seeds": [4],
            "normalise": normalise,
        }
    )
    cell = lab.results()[0].predictions()
    scored = np.array(cell.rows, dtype=int) - 1
    y = TRUTH.copy()
    y[90 + scored] = -1
    adapter = ob.Adapter(method, seed=4, normalise=normalise, device="cpu").fit(
        X, y, sample_domain=DOMAIN
    )
    assert adapter.transduction_[scored].tolist() == cell.predicted.tolist()
    assert (
        np.delete(adapter.transduction_, scored).tolist() == np.delete(TRUTH[90:], scored).tolist()
    )


def test_normalising_equals_scikit_learns_on_each_domain():
    def scaled(rows, reference):
        return normalize(StandardScaler().fit(reference).transform(rows))

    new = blobs(5, shift=0.8)[0]
    ours = ob.Adapter("linear-probe", normalise=["standardise", "l2"]).fit(X, Y, DOMAIN)
    by_hand = ob.Adapter("linear-probe").fit(
        np.r_[scaled(X[:90], X[:90]), scaled(X[90:], X[90:])], Y, DOMAIN
    )
    assert ours.predict_proba(new) == pytest.approx(
        by_hand.predict_proba(scaled(new, X[90:])), abs=1e-3
    )


def test_frames_tensors_and_any_labels_give_one_result_and_nothing_is_written(lab):
    before, state = sorted(lab.folder.rglob("*")), torch.get_rng_state()
    expected = ob.Adapter("fsgd + sinkhorn").fit(X, Y, DOMAIN)
    assert (expected.transduction_ == TRUTH[90:]).mean() > 0.75
    frame, names = (
        pd.DataFrame(X, columns=list("abcd")),
        np.array(["ant", "bee", "cat", -1], object),
    )
    for y in (
        names[Y],
        pd.Series(names[Y]).replace(-1, None),
        names[Y].astype(str),
        pd.Categorical(names[Y]),
    ):
        found = ob.Adapter("fsgd + sinkhorn").fit(frame, y, pd.Series(DOMAIN))
        assert found.transduction_.tolist() == names[expected.transduction_].tolist()
        assert found.predict(frame[list("dcba")]).tolist() == names[expected.predict(X)].tolist()
    tensors = torch.tensor(X, requires_grad=True), torch.tensor(Y), torch.tensor(DOMAIN)
    assert (
        ob.Adapter("fsgd + sinkhorn").fit(*tensors).transduction_.tolist()
        == expected.transduction_.tolist()
    )
    order = np.random.default_rng(0).permutation(180)
    shuffled = ob.Adapter("fsgd + sinkhorn").fit(X[order], Y[order], DOMAIN[order])
    assert (
        shuffled.transduction_.tolist() == expected.transduction_[order[order >= 90] - 90].tolist()
    )
    assert sorted(lab.folder.rglob("*")) == before and torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("method", ["refined-transport", "emd", {"use": "dann", "steps": 5}])
def test_it_survives_clone_and_joblib(method):
    adapter = clone(ob.Adapter(method)).fit(X, Y, DOMAIN)
    joblib.dump(adapter, buffer := io.BytesIO())
    loaded = joblib.load(io.BytesIO(buffer.getvalue()))
    assert loaded.predict_proba(X[::-1]) == pytest.approx(adapter.predict_proba(X[::-1]))


def test_it_is_searched_in_a_pipeline_under_skadas_splitters_and_scorers():
    skada = pytest.importorskip("skada")
    from skada import metrics, model_selection

    y = stacked(shots=0)[1]
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = Pipeline([("scale", scaler), ("adapt", ob.Adapter("sinkhorn"))])
        splitter = model_selection.SourceTargetShuffleSplit(2, test_size=0.4, random_state=0)
        grid = {"adapt__method": ["source-only", "sinkhorn"]}
        search = GridSearchCV(
            pipeline, grid, cv=splitter, scoring=metrics.SupervisedScorer(), error_score="raise"
        )
        search.fit(X, y, sample_domain=DOMAIN, target_labels=TRUTH)
        assert search.best_params_ == {"adapt__method": "sinkhorn"}
        for name in (
            "PredictionEntropyScorer",
            "SoftNeighborhoodDensity",
            "ImportanceWeightedScorer",
            "CircularValidation",
            "MixValScorer",
            "DeepEmbeddedValidation",
        ):
            estimator = (
                Pipeline([("adapt", ob.Adapter("sinkhorn"))])
                if "Deep" in name
                else ob.Adapter("sinkhorn")
            )
            scorer, params = getattr(metrics, name)(), {"sample_domain": DOMAIN}
            scores = cross_validate(
                estimator, X, y, cv=splitter, scoring=scorer, params=params, error_score="raise"
            )
            assert np.isfinite(scores["test_score"]).all(), (name, skada.__version__)


def test_where_minus_one_is_a_class_a_mask_says_what_is_labelled():
    signed = np.where(Y < 0, -1, Y - 1)
    with pytest.raises(ValueError, match="pass `labelled`"):
        ob.Adapter().fit(X, signed, DOMAIN)
    adapter = ob.Adapter().fit(X, signed, DOMAIN, labelled=Y >= 0)
    assert (adapter.transduction_ + 1).tolist() == ob.Adapter().fit(
        X, Y, DOMAIN
    ).transduction_.tolist()


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"method": "sinkorn"}, {}, "did you mean 'sinkhorn'"),
        ({"method": {"use": "sinkhorn", "reg": [1, 2]}}, {}, "grid of 2"),
        ({"method": "fsgd + emd"}, {"y": stacked(shots=0)[1]}, "needs labelled target rows"),
        ({"normalise": "l3"}, {}, "did you mean 'l2'"),
        ({}, {"sample_domain": DOMAIN[1:]}, "a number for each of the 180 rows"),
        ({}, {"sample_domain": -np.ones(180)}, "the source has no rows"),
        ({}, {"y": np.where(Y == 2, 7 - DOMAIN, Y)}, r"labels that the source lacks: \[9\]"),
        ({}, {"y": Y + 0.5}, "continuous"),
        ({"backbone": nn.Linear(4, 3), "normalise": "l2"}, {}, "discard"),
        ({"backbone": nn.Linear(5, 3)}, {}, "does not take rows of shape"),
        ({"backbone": nn.Linear(4, 2)}, {}, "2 outputs, but the source has 3"),
        ({"backbone": nn.Sequential(nn.Linear(4, 3), nn.Tanh())}, {}, "ob.SourceModel"),
    ],
)
def test_bad_input_names_its_cause(options, arguments, message):
    with pytest.raises(ob.InputError, match=message):
        ob.Adapter(**options).fit(**{"X": X, "y": Y, "sample_domain": DOMAIN} | arguments)


class HeadFirst(nn.Module):
    def __init__(self):
        super().__init__()
        self.head, self.body = (
            nn.Linear(8, 5),
            nn.Sequential(nn.Flatten(), nn.Linear(4, 8), nn.ReLU()),
        )

    def forward(self, batch):
        assert batch.shape[1:] == (2, 2)
        return self.head(self.body(batch)).log_softmax(dim=1)


def test_a_users_module_keeps_its_head_and_is_left_unchanged():
    torch.manual_seed(0)
    module, rows = HeadFirst(), X.reshape(-1, 2, 2)
    before = {name: tensor.clone() for name, tensor in module.state_dict().items()}
    adapter = ob.Adapter("source-only", module).fit(rows, Y, DOMAIN)
    expected = module(torch.tensor(rows))[:, :3].softmax(dim=1).detach().numpy()
    assert adapter.predict_proba(rows) == pytest.approx(expected, abs=1e-5)
    trained = ob.Adapter({"use": "fine-tune", "steps": 30}, module).fit(rows, Y, DOMAIN)
    logits = trained.network_(torch.tensor(X))
    assert logits.argmax(dim=1).tolist() == trained.predict(rows).tolist()
    torch.testing.assert_close(module.state_dict(), before)
    assert module.training and adapter.network_ is None


def test_a_module_with_one_logit_gives_its_sigmoid():
    two = TRUTH < 2
    fitted, module = LogisticRegression().fit(X[two], TRUTH[two]), nn.Linear(4, 1)
    module.load_state_dict(
        {"weight": torch.tensor(fitted.coef_), "bias": torch.tensor(fitted.intercept_)}
    )
    adapter = ob.Adapter("source-only", module).fit(X[two], Y[two], DOMAIN[two])
    assert adapter.predict_proba(X) == pytest.approx(fitted.predict_proba(X), abs=1e-5)


def test_an_open_label_space_answers_minus_one_for_unknown():
    features, labels = blobs(0, 40, classes=4, dimensions=12)
    features += 8 * np.eye(4, 12, dtype=np.float32)[labels]
    in_source = (labels < 3) & (np.arange(160) % 2 == 0)
    adapter = ob.Adapter("source-only", label_space="open").fit(
        features, np.where(in_source, labels, -1)
    )
    assert adapter.transduction_.tolist() == np.where(labels < 3, labels, -1)[~in_source].tolist()
    assert adapter.score(features[~in_source], labels[~in_source]) == 1
