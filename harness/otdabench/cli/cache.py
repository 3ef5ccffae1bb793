"""`otdabench cache`."""

from typing import Annotated

from typer import Option

from otdabench.files import cache_dir


def cache(
    clear: Annotated[bool, Option("--clear", help="Empty it. Results and datasets stay.")] = False,
) -> None:
    """Show what the cache of source models and features holds."""
    from rich.filesize import decimal

    from otdabench.runner.cache.folder import SECTIONS, Cache

    held = Cache(cache_dir())
    if clear:
        held.clear()
    print(held.folder)
    for section, words in SECTIONS.items():
        files = held.files(section)
        size = sum(file.path.stat().st_size for file in files)
        print(f"  {words}: {len(files)} files, {decimal(size)}")
        for title in sorted(
            facts["title"] for file in files if "title" in (facts := file.facts() or {})
        ):
            print(f"    {title}")
