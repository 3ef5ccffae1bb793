"""A built-in's numbers and defaults change only together with its version."""

from dataclasses import replace

import pytest

from tests.golden import stored

SUBJECTS = stored.built_ins() | {"protocol": None}


@pytest.mark.parametrize("title", SUBJECTS)
def test_the_numbers_are_those_of_the_version(title):
    if SUBJECTS[title] and (missing := stored.missing_packages(SUBJECTS[title])):
        pytest.skip(f"{', '.join(missing)} is not installed")
    entry, versions = stored.measure(SUBJECTS[title]), stored.read(title)
    assert entry.version in versions, "it has no golden numbers: run `python -m tests.golden`"
    found = stored.differences(title, entry, versions[entry.version])
    assert not found, stored.refusal(title, entry, found)


def found_in(mutant):
    entry = stored.measure(mutant)
    title = f"{mutant.kind} {mutant.name}"
    return stored.differences(title, entry, stored.read(title)[entry.version])


def test_a_slightly_changed_number_is_found():
    original = SUBJECTS["solver sinkhorn"]

    class Mutant(original):
        version = original.version

        def reg_for(self, problem):
            return 1.01 * super().reg_for(problem)

    assert any(line.startswith("mapped: off by") for line in found_in(Mutant))


def test_a_changed_loss_is_found():
    original = SUBJECTS["baseline dan"]

    class Mutant(original):
        version = original.version

        def discrepancy(self, source, target):
            return 1.1 * super().discrepancy(source, target)

    assert any(line.startswith("logits: off by") for line in found_in(Mutant))


def test_a_changed_default_is_found_though_it_moves_no_number_and_a_new_option_is_not():
    original = SUBJECTS["solver sinkhorn"]

    class Mutant(original):
        version = original.version
        max_iterations: int = 999
        new_option: int = 1

    assert found_in(Mutant) == ["the default of `max_iterations` was 1000, and is 999"]


def test_stored_numbers_are_never_overwritten(tmp_path):
    entry = stored.measure(SUBJECTS["solver emd"])
    changed = replace(entry, numbers={name: 1 + values for name, values in entry.numbers.items()})
    assert stored.add("solver emd", entry, tmp_path)
    before = stored.read("solver emd", tmp_path)
    with pytest.raises(ValueError, match="raise its version"):
        stored.add("solver emd", changed, tmp_path)
    assert stored.read("solver emd", tmp_path) == before
    assert stored.add("solver emd", replace(changed, version="next"), tmp_path)
    assert stored.read("solver emd", tmp_path)[entry.version] == before[entry.version]
