"""What every compiled kernel stands on: the cached compiler and SIMD lanes."""
