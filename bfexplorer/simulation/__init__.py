"""Species trees, gene trees, sequences, and draws from the prior."""
