"""Rolling-origin backtests, their metrics, and tests of significance."""
