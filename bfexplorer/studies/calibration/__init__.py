"""How large a log Bayes factor, or a dissonance, must be to mean something."""
