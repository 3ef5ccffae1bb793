"""The options of a run, declared once for `otdabench run` and `otdabench.run`."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from otdabench.errors import InputError

if TYPE_CHECKING:
    from otdabench.registry import PluginSource

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}


def _option(default: Any, usage: str, help: str, parse: Callable[[str], Any] = str) -> Any:
    """A field with its command-line form. One whose default is `()` may be repeated."""
    flag, _, metavar = usage.partition(" ")
    metadata = {"flag": flag, "metavar": metavar, "help": help, "parse": parse}
    return field(default=default, metadata=metadata)


def _parse_seeds(text: str) -> int | list[int]:
    if re.fullmatch(r"[0-9]{1,9}", text):
        return int(text)
    if not re.fullmatch(r"\[?[0-9]{1,9}(, ?[0-9]{1,9})*\]?", text):
        raise InputError(f"--seeds takes a count, or a list such as 100,101, not {text!r}")
    return [int(seed) for seed in text.strip("[]").split(",")]


def _parse_duration(text: str) -> float:
    if not (found := re.fullmatch(r"([0-9]*\.?[0-9]+) ?([smh]?)", text.lower())):
        raise InputError(f"--timeout takes seconds, or a time such as 5m or 1h, not {text!r}")
    return float(found[1]) * _SECONDS[found[2]]


@dataclass
class RunOptions:
    suite: str | Path | Mapping[str, Any]
    _: KW_ONLY
    output: str | Path | None = _option(
        None, "--output DIR", "Where results go. Default: results/NAME."
    )
    data_dir: str | Path | None = _option(None, "--data-dir DIR", "Where datasets are kept.")
    device: str | None = _option(None, "--device D", "auto, cpu, cuda, cuda:N or mps.")
    jobs: int = _option(1, "--jobs N", "Worker processes. 0 runs in this one, for a debugger.")
    seeds: int | Sequence[int] | None = _option(
        None, "--seeds N", "How many seeds, or a list such as 100,101 or [7].", _parse_seeds
    )
    tasks: Sequence[str] = _option((), "--task T", "Only tasks that match, such as 'mnist -> *'.")
    methods: Sequence[str] = _option(
        (), "--method PATTERN", "Only methods whose label or plugin matches."
    )
    plugins: "PluginSource | Sequence[PluginSource]" = _option(
        (), "--plugin FILE.py", "Also load this plugin file."
    )
    add_solvers: Sequence[str] = _option(
        (), "--add-solver NAME", "Pair it with the suite's generators."
    )
    add_generators: Sequence[str] = _option(
        (), "--add-generator NAME", "Pair it with the suite's solvers."
    )
    add_baselines: Sequence[str] = _option(
        (), "--add-baseline NAME", "Add it to the suite's methods."
    )
    shard: str | None = _option(None, "--shard I/N", "Only part I of N, from 1.")
    executor: str | None = _option(
        None, "--executor NAME", "Run on other machines; also '{use: NAME, OPTION: VALUE}'."
    )
    slurm: str | Path | None = _option(
        None, "--slurm FILE", "Short for --executor '{use: slurm, file: FILE}'."
    )
    timeout: float | None = _option(
        None, "--timeout T", "A cell's time limit, such as 90, 90s, 5m or 1h.", _parse_duration
    )
    force: bool = _option(False, "--force", "Run cells that have results too.")
    draw: bool = _option(
        False, "--draw", "Draw each transport of the first seed in two dimensions."
    )

    def __post_init__(self) -> None:
        for each in fields(self):
            if each.default == () and not isinstance(
                value := getattr(self, each.name), list | tuple
            ):
                setattr(self, each.name, [value])
        if self.jobs < 0:
            raise InputError(f"jobs must be 0 or more, not {self.jobs}")
        if self.timeout is not None and not self.timeout > 0:
            raise InputError(f"the timeout must be above 0 seconds, not {self.timeout}")
        if self.timeout and not self.jobs:
            raise InputError("a timeout needs a worker process to stop: leave out `jobs 0`")
        if self.slurm and self.executor:
            raise InputError("give either --slurm or --executor")

    @property
    def plugin_sources(self) -> "list[PluginSource]":
        assert isinstance(self.plugins, list | tuple)
        return list(self.plugins)

    @property
    def plugin_files(self) -> list[Path]:
        return [Path(source) for source in self.plugin_sources if not isinstance(source, type)]

    @property
    def is_whole_suite(self) -> bool:
        """Whether the cells asked for are just those of the suite's file."""
        added = self.add_solvers or self.add_generators or self.add_baselines
        return not (added or self.tasks or self.methods or self.seeds or self.device)

    def command(self, narrowed: bool) -> str:
        """The command line for the same cells, without what only says where or how they run."""
        values: dict[str, Sequence[object]] = {
            "plugins": self.plugin_files,
            **{
                f"add_{kind}": getattr(self, f"add_{kind}")
                for kind in ("solvers", "generators", "baselines")
            },
            "device": [self.device] if self.device not in (None, "auto") else [],
        }
        if narrowed:
            seeds = list(self.seeds) if isinstance(self.seeds, Sequence) else self.seeds
            values |= {"tasks": self.tasks, "methods": self.methods, "seeds": [seeds] * bool(seeds)}
        flags = {each.name: each.metadata.get("flag") for each in fields(self)}
        words = [word for name in values for value in values[name] for word in (flags[name], value)]
        suite = self.suite if isinstance(self.suite, str | Path) else "SUITE"
        return shlex.join(map(str, ["otdabench", "run", suite, *words]))
