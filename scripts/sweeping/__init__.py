"""The parts of scripts/sweep.py. The tests hold generated shapes to the same invariants."""
