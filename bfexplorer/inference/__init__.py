"""Marginal likelihoods and posterior samples."""
