"""Makes the picture in the README. Needs playwright, and Chromium on the PATH.

python docs/pictures.py
"""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

import sqlclust
from sqlclust.data import load_samples

QUERY = "SELECT * FROM hclust('geodata', ['lat', 'lon'], 'average', maxclust => 8, metric => 'haversine')"
WIDTH = 1180

if __name__ == "__main__":
    with sqlclust.connect() as connection, sync_playwright() as driver:
        load_samples(connection)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 1200}, device_scale_factor=1.5)
        page.set_content(sqlclust.report(connection, QUERY).html, timeout=0)
        page.wait_for_selector("body[aria-busy=false]")
        last = page.locator("#scatter").bounding_box()
        top = {"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"] + 14}
        page.screenshot(path=Path(__file__).with_name("images") / "report.png", clip=top)
