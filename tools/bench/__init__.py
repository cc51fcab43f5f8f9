"""The Python side of the benchmark."""
