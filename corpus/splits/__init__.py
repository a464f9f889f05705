"""Similarity, clusters, their assignment to splits, and the leak check."""
