"""Spaces of Transformers for language tasks."""
