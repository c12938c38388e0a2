"""The compiled pruning kernels."""
