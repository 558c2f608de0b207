"""Protocols, metrics, intervals and confounds."""
