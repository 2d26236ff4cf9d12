"""Norms and models."""
