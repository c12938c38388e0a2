"""Substitution models, priors, and what genes share."""
