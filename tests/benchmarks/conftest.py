import platform
from importlib.metadata import version

import ot
import pytest
import threadpoolctl
import torch
from tabulate import tabulate

from tests.benchmarks.cases import DATA, Cases, features_of

TABLES = pytest.StashKey[dict]()


def pytest_addoption(parser):
    group = parser.getgroup("rivals")
    group.addoption(
        "--rival-seconds",
        type=float,
        default=600,
        help="from features, stop a rival after this long, and give a lower bound (default: 600)",
    )
    group.addoption(
        "--rival-factor",
        type=float,
        default=float("inf"),
        help="also stop a rival once it has taken this many times as long as we did",
    )
    group.addoption(
        "--grid-draws",
        type=int,
        default=10,
        choices=range(1, 11),
        help="time POT on this many of the grid's ten draws, and scale up (default: 10)",
    )


@pytest.fixture(scope="session", autouse=True)
def _warm_pot():
    """POT starts its back ends on their first use, which must be neither timed nor interrupted."""
    ot.dist(torch.ones(2, 2))


@pytest.fixture(scope="session")
def cases(pytestconfig):
    return Cases(features_of(DATA, pytestconfig.cache.mkdir("features")))


@pytest.fixture
def time_limit(pytestconfig):
    """How long a rival may run, given our own time."""
    most, factor = map(pytestconfig.getoption, ("--rival-seconds", "--rival-factor"))
    return lambda seconds: min(most, factor * seconds)


@pytest.fixture
def report(pytestconfig):
    """Adds a row to one of the closing tables."""

    def add(table, row):
        pytestconfig.stash.setdefault(TABLES, {}).setdefault(table, []).append(row)

    return add


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter, config):
    yield
    for title, rows in config.stash.get(TABLES, {}).items():
        table = tabulate(rows, "keys", tablefmt="github", disable_numparse=True)
        terminalreporter.write_line(f"\n## {title}\n\n{table}")
    kernels = {pool.get("architecture") for pool in threadpoolctl.threadpool_info()} - {None}
    terminalreporter.write_line(
        f"\n{platform.machine()}, "
        f"{torch.get_num_threads()} threads; torch {torch.__version__}, POT {version('POT')}, "
        f"OTT-JAX {version('ott-jax')}, NumPy's BLAS kernel {', '.join(sorted(kernels))}."
    )
