"""The compute process and its client."""
