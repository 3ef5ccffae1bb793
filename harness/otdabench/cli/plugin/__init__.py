"""`otdabench plugin`: starting a plugin, and checking one."""

import typer

from otdabench.cli.plugin import check, new

app = typer.Typer(help="Start a plugin, or check one.", no_args_is_help=True)
app.command()(new.new)
app.command()(check.check)
