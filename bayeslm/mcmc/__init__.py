"""Exact samplers, the table that chooses among them, and the diagnostics of their draws."""
