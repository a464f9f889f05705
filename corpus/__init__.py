"""Matched, leak-proof data for detecting AI-written text."""

__version__ = "0.1.0"
