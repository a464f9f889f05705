"""Balance, shortcuts and the evidence that human text is human. The probe is imported when it is first used."""

from typing import TYPE_CHECKING

from corpus.lazy import lazy_names

if TYPE_CHECKING:
    from corpus.audit.inspection import audit_rows

__all__ = ["audit_rows"]
__getattr__, __dir__ = lazy_names(__name__, {"inspection": ["audit_rows"]})
