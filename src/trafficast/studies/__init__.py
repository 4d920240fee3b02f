"""The four papers' experiments, rerun on any data."""
