"""Child processes: the compute worker, and the Blenders of a batch."""
