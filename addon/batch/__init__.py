"""Many files in one run: the plan, scheduling, the record and the report."""
