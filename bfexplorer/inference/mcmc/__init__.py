"""The second engine: Markov chain Monte Carlo, for trees with too many taxa to list."""
