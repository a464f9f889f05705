"""Self-contained HTML reports: a page shell in `page`, and inline SVG in `plots`."""
