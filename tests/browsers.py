"""A real Chromium with a profile that outlives it, and an app's server in a thread."""

import shutil
import threading
from contextlib import contextmanager

from corpus.app import open_server

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
#: Starts a second detector beside the page's own, and gives its answers for a list of texts.
DETECT_ALL = """async (texts) => {
    window.detector ??= await (await import("./starting.js")).startDetector();
    return Promise.all(texts.map((text) => detector.call("detect", text)));
}"""


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@contextmanager
def chromium(playwright, profile):
    """A browser's context. Opening the same profile again is a restart."""
    context = playwright.chromium.launch_persistent_context(
        profile, executable_path=chromium_path(), args=FLAGS, reduced_motion="reduce"
    )
    context.set_default_timeout(180_000)
    try:
        yield context
    finally:
        context.close()


@contextmanager
def serving(app, server_for=open_server):
    """The address of the app in this folder, for as long as the block runs."""
    with server_for(app) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def open_page(context, address):
    """The page, once it is ready or has failed."""
    page = context.new_page()
    page.goto(address)
    page.wait_for_selector("body:not([data-state=busy])")
    return page


def open_bare(context, address):
    """A page of the app that runs nothing by itself, from which to call its scripts."""
    page = context.new_page()
    page.goto(address + "licences.txt")
    return page


def check(page, text):
    """Checks a text as a visitor does, and returns the decision."""
    page.fill("#text", text)
    page.click("#check")
    return page.wait_for_selector("#answer").get_attribute("data-decision")
