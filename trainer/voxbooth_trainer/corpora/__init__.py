"""Manifests, the recordings that they list, and importers for published corpora."""
