"""Cleaning and rejecting text, generated or imported."""
