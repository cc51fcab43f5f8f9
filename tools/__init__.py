"""Python scripts that make the examples, test fixtures and baselines with the real libraries."""
