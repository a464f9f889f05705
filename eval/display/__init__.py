"""Results as tables for the terminal, and as an HTML report."""
