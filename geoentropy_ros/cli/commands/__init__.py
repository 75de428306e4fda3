"""One module per command, holding a function or a `typer.Typer` group of the module's name.

Each imports what is heavy inside its functions, so that `--help` stays quick.
"""
