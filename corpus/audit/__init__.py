"""Balance, shortcuts and the evidence that human text is human."""

from corpus.audit.findings import audit_rows

__all__ = ["audit_rows"]
