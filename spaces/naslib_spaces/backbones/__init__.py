"""Spaces of whole networks for vision tasks."""
