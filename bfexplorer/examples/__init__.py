"""Simulated scenarios, and public data fetched on request."""
