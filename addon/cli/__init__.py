"""The command line: flags to settings, and the commands."""
