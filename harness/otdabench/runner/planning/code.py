"""The code that a result depends on, found by following imports without running them."""

import ast
import importlib.util
import sys
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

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


# For each file, its digest when this process first met it, and the import that was then in force.
_first_met: dict[Path, tuple[str, object]] = {}


@dataclass
class CodeDigests:
    """Reads each file once. Make a new one to see later edits."""

    as_imported: bool = False
    """Digest the code that this process runs, where the file has been edited since."""

    _read: dict[_Module, tuple[str, list[_Module]]] = field(default_factory=dict)

    def of_class(self, plugin_class: type) -> str:
        """Digest a plugin's module, its bases' modules, and all that these import of their own."""
        names = {base.__module__ for base in plugin_class.__mro__}
        ignored = {"builtins", "abc", "pydantic", "typing", _CORE}
        return self.of_modules(
            *(name for name in names if name.split(".")[0] not in ignored or _TOOLKIT in name)
        )

    def of_modules(self, *names: str) -> str:
        """Digest imported modules, and all that they import of their own."""
        files = {name: getattr(sys.modules.get(name), "__file__", None) for name in names}
        if not all(file and Path(file).is_file() for file in files.values()):
            return uuid.uuid4().hex  # Typed at a prompt: nothing shows that it has not changed.
        waiting = [_Module(name, Path(str(file))) for name, file in files.items()]
        seen = set(waiting)
        while waiting:
            imported = set(self._visit(waiting.pop())[1]) - seen
            seen |= imported
            waiting += imported
        return digest(sorted({self._visit(module)[0] for module in seen}))

    def _visit(self, module: _Module) -> tuple[str, list[_Module]]:
        if module not in self._read:
            code = module.path.read_bytes().replace(b"\r\n", b"\n")
            imported = list(_own_imports(code, module)) if module.path.suffix == ".py" else []
            running = _running_version(module, on_disk := digest(code))
            self._read[module] = running if self.as_imported else on_disk, imported
        return self._read[module]


def _running_version(module: _Module, on_disk: str) -> str:
    """The digest of the file as it was when this process imported it."""
    loaded = getattr(sys.modules.get(module.name), "__spec__", None)
    met, loaded_then = _first_met.get(module.path, (on_disk, None))
    if met != on_disk and loaded and (loaded_then is None or loaded_then is loaded):
        return met
    _first_met[module.path] = on_disk, loaded
    return on_disk


def _own_imports(code: bytes, importer: _Module) -> Iterator[_Module]:
    package = (
        importer.name if importer.path.stem == "__init__" else importer.name.rpartition(".")[0]
    )
    for node in _statements(ast.parse(code, importer.path)):
        candidates: list[list[str]] = []
        if isinstance(node, ast.Import):
            candidates = [[alias.name] for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            candidates = [[f"{base}.{alias.name}", base] for alias in node.names]
        for names in candidates:
            if found := next(filter(None, (_find_own(name, importer) for name in names)), None):
                yield found


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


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
        return None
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
