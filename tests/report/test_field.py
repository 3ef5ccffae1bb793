"""Results against the numbers of `field.csv`."""

import pytest

from otdabench.report.formats import against_papers
from otdabench.report.report import Report
from otdabench_plugins.reports.papers.field import FieldValue, field_values
from otdabench_plugins.reports.papers.literature import literature
from otdabench_plugins.reports.papers.matching import find_matches
from tests.report.conftest import REGISTRY, draws, results, write

NONE = {"split": "none"}
AS_PUBLISHED = {
    "task": "office31/amazon -> office31/webcam",
    "source_data": ("office31/amazon", NONE),
    "target_data": ("office31/webcam", NONE),
    "backbone": ("resnet50", {"frozen": None}),
    "baseline": ("shot", {"mode": "end-to-end", "weight": 0.3}),
    "shots": 0,
}


def matches(cells):
    found = find_matches(Report(results(cells), REGISTRY))
    return {m.published.paper: m for m in found if isinstance(m.published, FieldValue)}


def test_a_run_under_the_published_protocol_gets_a_verdict():
    match = matches(draws("shot", [90, 90.2, 90.4], **AS_PUBLISHED))["SHOT 2020"]
    assert (match.published.accuracy, match.verdict) == (90.1, "matches")


@pytest.mark.parametrize(("centred", "verdict"), [(False, "matches"), (True, "not comparable")])
def test_an_option_may_be_off_in_the_published_method(centred, verdict):
    spl = {"baseline": ("spl", {"power": 1.0, "centre_domains": centred})}
    match = matches(draws("spl", [92.3] * 3, **AS_PUBLISHED | spl))["SPL 2020"]
    assert (match.published.accuracy, match.verdict) == (92.7, verdict)


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"baseline": ("shot", {"mode": "features"})}, ("training", "frozen", "fine-tuned")),
        ({"baseline": ("shot", {"mode": "end-to-end", "weight": 0})}, ("weight", "0", "0.3")),
        ({"target_data": "office31/webcam"}, ("split", "own", "none")),
        ({"source_data": "office31/amazon"}, ("split", "own", "none")),
        ({"label_space": "partial"}, ("label space", "partial", "shared")),
        ({"evaluation": "inductive"}, ("evaluation", "inductive", "transductive")),
        ({"backbone": "resnet34"}, ("backbone", "resnet34", "resnet50")),
        ({"shots": 3}, ("shots", "3", "0")),
        ({"class_accuracy": {"mug": 1, "pen": 1}}, ("classes", "2", "31")),
    ],
)
def test_each_difference_of_protocol_is_named(change, difference):
    cells = draws("shot", [90, 90], **AS_PUBLISHED | change)
    assert matches(cells)["SHOT 2020"].differences == [difference]
    assert ", not ".join(difference[1:]) in write(against_papers(results(cells)), "markdown")


def test_an_epoch_chosen_on_test_labels_is_a_difference():
    tuned = {"baseline": "source-only", "backbone": ("resnet50", {"frozen": False})}
    found = matches(draws("source-only", [75, 75], **AS_PUBLISHED | tuned))
    assert found["TLlib 2024"].differences == [
        ("checkpoint", "the last", "the best on test labels")
    ]
    assert found["SHOT 2020"].differences == []


def test_a_number_is_met_in_its_own_metric():
    cells = draws("source-only", [10], "visda/synthetic -> visda/real", balanced_accuracy=50)
    assert {match.draws.mean for match in matches(cells).values()} == {50}


def test_several_sources_match_in_any_order():
    sources = [
        {"use": f"pacs/{name}", "options": NONE} for name in ("photo", "cartoon", "art-painting")
    ]
    cells = draws("dann", [70], "a + b + c -> pacs/sketch", source_data=("+", {"sources": sources}))
    assert matches(cells)["SIG 2023"].published.target == "sketch"


def test_rivals_that_were_not_run_are_listed_too():
    text = write(
        against_papers(results(draws("mine", [90], **AS_PUBLISHED | {"baseline": "mine"}))),
        "markdown",
    )
    assert "Beside the field" in text and "MCC (TLlib 2024)" in text


def test_every_number_has_its_protocol():
    field, values = literature().field, [v for each in field_values().values() for v in each]
    assert len(values) == 866 and {value.paper for value in values} == field.sources.keys()
    assert all(value.label_space in field.classes[value.benchmark] for value in values)
    assert set(field.methods.values()) <= {value.baseline for value in values}
