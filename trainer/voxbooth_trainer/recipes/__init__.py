"""Recipes: small TOML files that say how a model is learned."""
