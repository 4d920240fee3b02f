"""Answers that people act on: totals and peaks, capacity risk, drivers, alerts, gap filling and drift."""
