"""Child processes and the one channel to them: for the compute worker, a background job and the Blenders of a batch."""
