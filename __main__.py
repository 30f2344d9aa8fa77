"""`python -m eigenmesh` is the `eigenmesh` command."""

from .addon.batch.cli import run

run()
