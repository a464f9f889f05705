"""A calibrated export as a static web app, which checks texts in the browser and works offline."""

from corpus.app.bundle import App, write_app
from corpus.app.local_server import open_server

__all__ = ["App", "open_server", "write_app"]
