"""Training a detector on a release."""
