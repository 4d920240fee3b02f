"""Series on a time grid, with their calendar, service hours and health."""
