"""The command line. Each command imports its heavy modules only when it runs."""

import atexit
import gc
import io
import sys

import typer

from otdabench.cli import (
    adapt,
    cache,
    compare,
    data,
    listing,
    pack,
    plugin,
    report,
    run,
    schema,
    show,
)
from otdabench.errors import InputError
from otdabench.garbage_collection import rare_collections

app = typer.Typer(
    help="Benchmark domain adaptation by optimal transport.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(run.run)
app.command()(adapt.adapt)
app.command()(report.report)
app.command()(compare.compare)
app.command()(pack.pack)
app.command("list")(listing.list_plugins)
app.command()(show.show)
app.command()(schema.schema)
app.command()(cache.cache)
app.add_typer(data.app, name="data")
app.add_typer(plugin.app, name="plugin")


def main() -> None:
    atexit.register(gc.freeze)  # Skips a slow last collection at exit.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows would redirect tables as cp1252.
    try:
        with rare_collections():
            app()
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
