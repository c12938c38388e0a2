"""A package for each question."""
