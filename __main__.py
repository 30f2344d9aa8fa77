"""`python -m eigenmesh` is the `eigenmesh` command."""

from .addon.cli.main import run

run()
