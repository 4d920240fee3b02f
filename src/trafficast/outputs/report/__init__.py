"""Self-contained HTML reports. `page` lays one out; the other modules say what is on each kind."""
