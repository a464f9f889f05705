"""The DuckDB catalog, and the journal that replies reach first."""

from corpus.catalog.connection import CATALOG_FILE, connect

__all__ = ["CATALOG_FILE", "connect"]
