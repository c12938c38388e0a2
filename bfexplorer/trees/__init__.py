"""Topologies, splits, clade distributions and entropy."""
