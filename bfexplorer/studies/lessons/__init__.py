"""Pitfalls, shown on purpose."""
