import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import otdabench as ob
from otdabench.registry import Registry
from otdabench.suite.document import parse_document
from otdabench.suite.loader import load_suite
from otdabench.suite.overrides import narrow, widen
from otdabench.suite.schema import suite_schema

CLEAN = """\
name: clean
tasks: [mnist -> usps]
backbones: [small-cnn]
shots: [3, 10]
seeds: 2
methods:
  - baseline: [source-only, linear-probe]
  - solver: [emd, sinkhorn]
  - generator: {use: fsgd, epsilon: [0.1, 0.45]}
    solver: {use: sinkhorn, reg: 0.001, label: Sinkhorn 4}
"""


@pytest.fixture(scope="module")
def registry():
    return Registry()


@pytest.fixture
def load(tmp_path, registry):
    def load(text, name="suite.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_suite(tmp_path / name, registry)

    return load


def labels(suite):
    return [method.label for method in suite.methods]


def keys(suite):
    return [cell.key for cell in suite.cells()]


def test_lists_are_grids_and_the_generator_defaults_to_source(load):
    suite = load(CLEAN)
    assert labels(suite) == [
        "source-only",
        "linear-probe",
        "source + emd",
        "source + sinkhorn",
        "fsgd(epsilon=0.1) + Sinkhorn 4",
        "fsgd(epsilon=0.45) + Sinkhorn 4",
    ]
    assert len(set(keys(suite))) == suite.size == 6 * 2 * 2
    assert suite.cells()[4].entry("key").swept == ["generator.epsilon"]


def test_an_option_that_takes_a_list_is_swept_by_a_list_of_lists(load):
    one = load(CLEAN.replace("epsilon: [0.1, 0.45]", "clamp: [0, 1]"))
    two = load(CLEAN.replace("epsilon: [0.1, 0.45]", "clamp: [[0, 1], [0, 2]]"))
    assert [method.generator.plugin.clamp for method in one.methods[4:]] == [(0, 1)]
    assert [method.generator.plugin.clamp for method in two.methods[4:]] == [(0, 1), (0, 2)]


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("0.001", "'0.001'"),
        CLEAN.replace("seeds: 2", "seeds: '2'"),
        CLEAN.replace(" -> ", "→"),
        CLEAN.replace("mnist -> usps", "MNIST->USPS").replace("emd", "EMD"),
        CLEAN.replace("[3, 10]", "[03, 010]"),
        CLEAN.replace("seeds: 2", "seeds: [0, 1, 1]"),
        CLEAN.replace("[small-cnn]", "{use: small-cnn, seed: 0}"),
        CLEAN.replace("{use: sinkhorn,", "{<<: {use: sinkhorn, reg: 7},"),
        "---\n" + CLEAN + "  - baseline: source-only\n",
    ],
)
def test_a_suite_as_people_save_it_has_the_same_cells(load, saved):
    assert keys(load(saved)) == keys(load(CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("[emd, sinkhorn]", "[emd, sinkorn]", 8, "did you mean 'sinkhorn'"),
        ("epsilon", "epsilom", 9, "did you mean 'epsilon'"),
        ("shots:", "shot:", 4, "did you mean 'shots'"),
        ("- solver", "- Solver", 8, "did you mean 'solver'"),
        ("usps", "upss", 2, "did you mean 'usps'"),
        ("seeds: 2", "evaluation: transductiv", 5, "did you mean 'transductive'"),
        ("seeds: 2", "devices: [cuba]", 5, "did you mean 'cuda'"),
        ("seeds: 2", "shots: 1", 5, "'shots' is given twice; first on line 4"),
        ("seeds: 2", "seeds: 0", 5, "greater than 0"),
        ("seeds: 2", "seeds: true", 5, "valid integer"),
        ("seeds: 2", "seeds:", 5, "valid integer"),
        ("[3, 10]", "[3, -1]", 4, "greater than or equal to 0"),
        ("[3, 10]", "[]", 4, "shots is empty"),
        ("0.001", "-1", 10, "option 'reg' cannot be -1"),
        ("0.001", "true", 10, "must be a number"),
        ("0.001", "nan", 10, "finite"),
        ("0.45]", "big]", 9, "option 'epsilon' cannot be 'big'"),
        ("use: fsgd, ", "", 9, "`use: NAME`"),
        ("mnist -> usps", "mnist to usps", 2, "`source -> target`"),
        ("- solver:", "- generator:", 8, "a method is a `baseline`, or a `solver`"),
        ("Sinkhorn 4}", "Sinkhorn 4}\n  - {solver: emd, label: source-only}", 11, "two methods"),
        ("sinkhorn]", "sinkhorn]\n    published: source-fiction/9", 9, "published table"),
        ("sinkhorn]", "sinkhorn]\n    select: true", 9, "a list of values"),
        ("[small-cnn]", "[{use: resnet18, steps: 1, epochs: 1}]", 3, "not both"),
        ("  - solver", "\t- solver", 8, "not valid YAML"),
        ("seeds: 2", "seeds:\u00a02", 6, "line 5 has a no-break space"),
        ("clean", "!!python/object/apply:os.getcwd []", 1, "tags"),
        (
            "seeds: 2",
            "datasets: {usps: {use: usps, split: none}}\nevaluation: validation",
            2,
            "none is left for `validation`",
        ),
        ("seeds: 2", "seeds: 1000000000000", 5, "the limit is 200,000"),
        ("seeds: 2", "seeds: 100000", 6, "the limit is 200,000"),
        ("clean", "[" * 5000, 1, "nested deeper"),
        ("clean", "&self [*self]", 1, "aliases expanded"),
    ],
)
def test_an_error_gives_the_file_the_line_and_the_cause(load, old, new, line, message):
    with pytest.raises(ob.InputError) as error:
        load(CLEAN.replace(old, new))
    assert f"suite.yaml:{line}: " in str(error.value)
    assert message in str(error.value)


def test_files_that_are_too_big_or_not_text_are_refused(load):
    levels = "".join(f"k{n}: &k{n} [{f'*k{n - 1}, ' * 9}]\n" for n in range(1, 12))
    with pytest.raises(ob.InputError, match="100,000 values"):
        load("k0: &k0 x\n" + levels)
    with pytest.raises(ob.InputError, match="256 KiB"):
        load(CLEAN + "#" * 300_000)
    with pytest.raises(ob.InputError, match=r":2: .* save the file as UTF-8"):
        load("name: x\ndescription: é".encode("cp1252") + b" x")


@given(st.data())
def test_a_mangled_suite_loads_or_is_refused_without_a_traceback(tmp_path_factory, registry, data):
    start = data.draw(st.integers(0, len(CLEAN)))
    inserted = data.draw(st.text("[]{}:,-&*#'\" \n\tx1.", max_size=3))
    path = tmp_path_factory.mktemp("mangled") / "suite.yaml"
    path.write_text(CLEAN[:start] + inserted + CLEAN[start + data.draw(st.integers(0, 12)) :])
    try:
        assert load_suite(path, registry).size > 0
    except ob.InputError as error:
        assert str(error).startswith(f"{path}:")


@given(st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**20), 10**20))
def test_numbers_read_as_python_writes_them(number):
    assert parse_document(f"x: {number!r}".encode(), Path("f")).value == {"x": number}


def test_extends_replaces_keys_merges_datasets_and_keeps_each_files_paths(load, tmp_path):
    load(CLEAN + "datasets: {a: {use: arrays, path: a}}\n", "base/parent.yaml")
    suite = load(
        "extends: base/parent.yaml\ndatasets: {b: {use: arrays, path: b}}\ntasks: a -> b\n"
        "extra_methods: [{baseline: nearest-mean}]\n"
    )
    (task,) = suite.tasks
    assert (task.sources[0].plugin.path, task.target.plugin.path) == (
        tmp_path / "base/a",
        tmp_path / "b",
    )
    assert (suite.name, suite.shots) == ("suite", [3, 10])
    assert labels(suite) == [*labels(load(CLEAN)), "nearest-mean"]
    assert str(tmp_path) not in suite.cells()[0].identity.model_dump_json()


def test_extends_takes_a_registered_name_and_refuses_a_circle(load):
    assert load("extends: quickstart\nseeds: [7]").tasks[0].label == "mnist-5k -> uci-digits"
    with pytest.raises(ob.InputError, match=r"suite\.yaml:1: `extends` goes in a circle"):
        load("extends: suite.yaml")
    with pytest.raises(ob.InputError, match=r"suite\.yaml:1: .*did you mean 'quickstart'"):
        load("extends: quikstart")


def test_select_adds_a_validation_twin_for_each_point_of_the_grid(load):
    cells = load(CLEAN + "    select: true\n").cells()
    twins = [cell for cell in cells if cell.selects]
    assert len(twins) == 2 * 2 * 2
    assert {cell.evaluation for cell in twins} == {"validation"}
    assert len({cell.method.selection for cell in twins}) == 1


def test_added_plugins_pair_with_the_suites_own(load, registry):
    suite = load(CLEAN)
    wider = widen(suite, ["emd"], ["{use: pgd, steps: 2}"], registry)
    assert labels(wider)[6:] == [
        "fsgd(epsilon=0.1) + emd",
        "fsgd(epsilon=0.45) + emd",
        "pgd(steps=2) + emd",
        "pgd(steps=2) + sinkhorn",
        "pgd(steps=2) + Sinkhorn 4",
    ]
    assert set(keys(suite)) < set(keys(wider))


def test_narrowing_matches_labels_and_plugins_and_refuses_what_matches_nothing(load):
    suite = load(CLEAN.replace("seeds: 2", "seeds: [100, 101]"))
    assert labels(narrow(suite, ["MNIST→*"], ["emd", "*probe"], None)) == [
        "linear-probe",
        "source + emd",
    ]
    assert narrow(suite, [], [], 1).seeds == [100]
    assert narrow(suite, [], [], 3).seeds == [100, 101, 102]
    with pytest.raises(ob.InputError, match="did you mean 'mnist -> usps'"):
        narrow(suite, ["mnist -> ups"], [], None)


def test_every_standard_suite_loads_fits_the_schema_and_carries_the_controls(registry):
    validator = jsonschema.Draft202012Validator(suite_schema(registry))
    for registered in registry.all("suite"):
        suite = load_suite(registered.name, registry)
        assert suite.name == registered.name
        validator.validate(yaml.safe_load(registered.value.read_text()))
        baselines = {method.baseline.plugin.name for method in suite.methods if method.baseline}
        assert {"source-only", "nearest-neighbour", "linear-probe"} <= baselines, suite.name
    assert not validator.is_valid(yaml.safe_load(CLEAN.replace("epsilon", "epsilom")))


def test_the_shipped_schema_is_current(registry):
    shipped = registry.suite("quickstart").with_name("suite.schema.json")
    assert json.loads(shipped.read_text()) == suite_schema(registry), "run `make docs`"
