"""Balance, shortcuts and the evidence that human text is human."""

from corpus.audit.inspection import audit_rows

__all__ = ["audit_rows"]
