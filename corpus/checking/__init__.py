"""Checking real documents with a calibrated detector."""
