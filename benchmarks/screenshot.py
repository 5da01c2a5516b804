"""Photograph the first screen of the report of the demo's players who know only the prompt.

It needs Chromium on the PATH, and the runs of `zbench demo`:

    python benchmarks/screenshot.py runs docs/report.png
"""

import io
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import zbench
from zbench.cli.demo import KNOW_THE_PROMPT

SCREEN = {"width": 1120, "height": 1024}
COLORS = 128


def main(runs, picture):
    files = [Path(runs, f"{player}.jsonl") for player in KNOW_THE_PROMPT]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = zbench.report(files, Path(folder, "report.html"))
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-lcd-text", "--host-resolver-rules=MAP * ~NOTFOUND"],
        )
        tab = browser.new_page(viewport=SCREEN, offline=True)
        tab.goto(page.as_uri())
        screen = Image.open(io.BytesIO(tab.screenshot()))
    screen.quantize(COLORS, Image.Quantize.FASTOCTREE).save(picture, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
