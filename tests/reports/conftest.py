import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PHONE = {"width": 360, "height": 740}
PATIENCE_MS = 120_000  # a busy machine must fail no test
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def tab():
    """Headless Chromium. Without one on the PATH, the tests that need it are skipped."""
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if not program and not os.environ.get("CI"):
        pytest.skip("no Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=OFFLINE)
        tab = browser.new_page(viewport=PHONE, offline=True)
        tab.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        tab.trouble = trouble = []
        tab.on("console", lambda message: trouble.append(message.text))
        tab.on("pageerror", lambda error: trouble.append(error))
        tab.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
        yield tab


@pytest.fixture
def no_plots(monkeypatch):
    """A report without its plots, which take most of a small one's time."""
    monkeypatch.setattr("zbench.reports.page.figures.plots_for", lambda reports: [])
