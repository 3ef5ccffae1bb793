"""The code that a result depends on, found by following imports without running them.

Only its logic counts: not comments, docstrings or formatting.
"""

import ast
import importlib.util
import sys
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from otdabench.hashing import digest

_CORE = "otdabench"
_TOOLKIT = "otdabench.toolkit."
_BUILT_IN = "otdabench_plugins"


@dataclass(frozen=True)
class _Module:
    name: str
    path: Path

    @property
    def top(self) -> str:
        return self.name.partition(".")[0]


class _Source(NamedTuple):
    logic: str
    bytes: str
    imports: list[_Module]


# For each file, its digest when this process first met it, and the import that was then in force.
_first_met: dict[Path, tuple[str, object]] = {}


@dataclass
class CodeDigests:
    """Reads each file once. Make a new one to see later edits."""

    as_imported: bool = False
    """Digest the code that this process runs, where the file has been edited since."""

    _read: dict[_Module, _Source] = field(default_factory=dict)
    _closures: dict[object, list[_Source]] = field(default_factory=dict)

    def of_class(self, plugin_class: type, without: str | None = None) -> str:
        """Digest a plugin's module, its bases' modules, and all that these import of their own.

        Imports of the module `without` are not followed.
        """
        return _logic(self._closure(_modules_of(plugin_class), without))

    def of_file(self, path: Path) -> str:
        """Digest a Python file that need not have been imported, and what it imports of its own."""
        return _logic(self._follow([_Module(path.stem, path)], None))

    def bytes_of_class(self, plugin_class: type) -> str:
        """The same files, digested as format 1 did: with their comments."""
        return digest(
            sorted({each.bytes for each in self._closure(_modules_of(plugin_class)) or ()})
        )

    def of_modules(self, *names: str) -> str:
        """Digest imported modules, and all that they import of their own."""
        return _logic(self._closure(names))

    def _closure(self, names: Iterable[str], without: str | None = None) -> list[_Source] | None:
        """None for code that was typed at a prompt."""
        if (key := (frozenset(names), without)) not in self._closures:
            files = {name: getattr(sys.modules.get(name), "__file__", None) for name in key[0]}
            if not all(file and Path(file).is_file() for file in files.values()):
                return None
            modules = [_Module(name, Path(str(file))) for name, file in files.items()]
            self._closures[key] = self._follow(modules, without)
        return self._closures[key]

    def _follow(self, waiting: list[_Module], without: str | None) -> list[_Source]:
        seen = set(waiting)
        while waiting:
            imported = {m for m in self._visit(waiting.pop()).imports if m.name != without} - seen
            seen |= imported
            waiting += imported
        return [self._visit(module) for module in seen]

    def _visit(self, module: _Module) -> _Source:
        if module not in self._read:
            code = module.path.read_bytes().replace(b"\r\n", b"\n")
            logic, imports = (
                _parsed(code, module.path) if module.path.suffix == ".py" else (digest(code), [])
            )
            running = _running_version(module, logic)
            own = list(_own_imports(imports, module))
            self._read[module] = _Source(running if self.as_imported else logic, digest(code), own)
        return self._read[module]


def _logic(sources: list[_Source] | None) -> str:
    if sources is None:
        return uuid.uuid4().hex  # Nothing shows that it has not changed.
    return digest(sorted({each.logic for each in sources}))


def is_users_module(name: str | None) -> bool:
    """Whether an imported module is neither otdabench's nor an installed library's."""
    top = (name or "builtins").partition(".")[0]
    if top in (_CORE, _BUILT_IN) or (top in sys.stdlib_module_names and top != "__main__"):
        return False
    return not _is_installed(Path(getattr(sys.modules.get(top), "__file__", None) or ""))


def _modules_of(plugin_class: type) -> list[str]:
    ignored = {"builtins", "abc", "pydantic", "typing", _CORE}
    names = {base.__module__ for base in plugin_class.__mro__}
    return [name for name in names if name.split(".")[0] not in ignored or _TOOLKIT in name]


@lru_cache(maxsize=1024)
def _parsed(code: bytes, path: Path) -> tuple[str, list[ast.Import | ast.ImportFrom]]:
    """A digest of a file's logic that is the same in every Python, and its import statements."""
    imports: list[ast.Import | ast.ImportFrom] = []

    def written(value: object) -> str:
        if isinstance(value, list):
            return f"[{','.join(written(item) for item in value if not _is_idle(item))}]"
        if isinstance(value, ast.Constant):
            return f"<{value.value!a}>"
        if not isinstance(value, ast.AST):
            return ascii(value)
        if isinstance(value, ast.JoinedStr):  # Some Pythons leave empty text between the fields.
            value.values = [each for each in value.values if getattr(each, "value", None) != ""]
        elif isinstance(value, ast.Import | ast.ImportFrom):
            imports.append(value)
        # Empty fields are left out, since each Python has some more of them.
        fields = ((name, getattr(value, name, None)) for name in value._fields)
        texts = (f"{name}={written(each)}" for name, each in fields if each is not None)
        kept = [text for text in texts if not text.endswith("=[]")]
        return f"{type(value).__name__}({','.join(kept)})"

    return digest(written(ast.parse(code, path)).encode()), imports


def _is_idle(node: object) -> bool:
    """Whether it is a docstring, or another statement that does nothing."""
    return isinstance(node, ast.Pass) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )


def _running_version(module: _Module, on_disk: str) -> str:
    """The digest of the file as it was when this process imported it."""
    loaded = getattr(sys.modules.get(module.name), "__spec__", None)
    met, loaded_then = _first_met.get(module.path, (on_disk, None))
    if met != on_disk and loaded and (loaded_then is None or loaded_then is loaded):
        return met
    _first_met[module.path] = on_disk, loaded
    return on_disk


def _own_imports(
    statements: list[ast.Import | ast.ImportFrom], importer: _Module
) -> Iterator[_Module]:
    package = (
        importer.name if importer.path.stem == "__init__" else importer.name.rpartition(".")[0]
    )
    for node in statements:
        candidates: list[list[str]] = []
        if isinstance(node, ast.Import):
            candidates = [[alias.name] for alias in node.names]
        elif package or not node.level:
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            candidates = [[f"{base}.{alias.name}", base] for alias in node.names]
        for names in candidates:
            if found := next(filter(None, (_find_own(name, importer) for name in names)), None):
                yield found


def _find_own(name: str, importer: _Module) -> _Module | None:
    """The module, unless it is a library's or the core's, whose digests are kept apart."""
    top, *inner = name.split(".")
    if top in sys.stdlib_module_names or top == "__main__":
        return None
    in_core = importer.top == _CORE and not importer.name.startswith(_TOOLKIT)
    if top == _CORE and not (name.startswith(_TOOLKIT) or (in_core and inner)):
        return None
    spec = importlib.util.find_spec(top)
    if spec is None:
        beside = importer.path.with_name(f"{top}.py")
        return _Module(name, beside) if not inner and beside.is_file() else None
    folders = [Path(folder, *inner) for folder in spec.submodule_search_locations or ()]
    paths = [folder / "__init__.py" for folder in folders]
    if inner:
        paths += [folder.with_suffix(".py") for folder in folders]
    elif spec.origin:
        paths.append(Path(spec.origin))
    path = next((path for path in paths if path.is_file()), None)
    if path and (top in (importer.top, _CORE, _BUILT_IN) or not _is_installed(path)):
        return _Module(name, path)
    return None


def _is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
