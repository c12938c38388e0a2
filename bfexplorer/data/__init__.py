"""Alignments, partitions and tree samples: reading, checking and writing."""
