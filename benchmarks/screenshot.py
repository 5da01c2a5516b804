"""Save the first screen of a report as a picture. It needs Chromium on the PATH.

python benchmarks/screenshot.py report.html docs/report.png
"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

SCREEN = {"width": 1120, "height": 1000}
COLORS = 128


def main(page, picture):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-lcd-text", "--host-resolver-rules=MAP * ~NOTFOUND"],
        )
        tab = browser.new_page(viewport=SCREEN, offline=True)
        tab.goto(Path(page).resolve().as_uri())
        screen = Image.open(io.BytesIO(tab.screenshot()))
    screen.quantize(COLORS, Image.Quantize.FASTOCTREE).save(picture, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
