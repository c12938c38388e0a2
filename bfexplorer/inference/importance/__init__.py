"""The engine for up to 8 taxa: a sum over topologies, each integrated by importance sampling."""
