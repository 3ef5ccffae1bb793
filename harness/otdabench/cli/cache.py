"""`otdabench cache`."""

from typing import Annotated

from typer import Option

from otdabench.files import cache_dir


def cache(
    clear: Annotated[bool, Option("--clear", help="Empty it. Results and datasets stay.")] = False,
) -> None:
    """Show what the cache of source models and features holds."""
    from rich.filesize import decimal

    from otdabench.runner.cache import SECTIONS, Cache, CacheFile

    held = Cache(cache_dir())
    if clear:
        held.clear()
    print(held.folder)
    for section, words in SECTIONS.items():
        files = list(map(CacheFile, paths := held.paths(section)))
        size = sum(path.stat().st_size for path in paths)
        print(f"  {words}: {len(files)} files, {decimal(size)}")
        for title in sorted(
            facts["title"] for file in files if "title" in (facts := file.facts() or {})
        ):
            print(f"    {title}")
