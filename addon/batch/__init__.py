"""The command line, recipes, scheduling and reports."""
