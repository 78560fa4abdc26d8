"""Take the pictures for the README and the docs, or only those that are named.

python -m assets.screenshot [NAME...]

The app runs on the shipped model and an empty workspace, so all the text shown is model-written.
It needs Playwright, and Chromium on the PATH.
"""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from tests.served import served

PATIENCE_MS = 180_000
DESKTOP_WIDTH, PHONE_WIDTH = 1280, 390


@dataclass(frozen=True)
class Picture:
    """A view, an element that shows it is ready, and the element under which the picture ends."""

    address: str
    ready: str
    last: str
    width: int = DESKTOP_WIDTH


PICTURES = {
    "classify": Picture("/?__theme=light", ".tally", ".word-map"),
    "word-map": Picture("/?map_of=وايد&__theme=light", ".tally", ".word-map"),
    "classify-phone": Picture("/ar?__theme=dark", ".tally", ".answer", PHONE_WIDTH),
    "errors": Picture(
        "/?tab=errors&gold=KW&pred=BH&__theme=light", ".heatmaplayer image", "#tab-errors"
    ),
}


def main(names: list[str]) -> None:
    with TemporaryDirectory() as home, served(Path(home)) as server, sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=[
                "--disable-background-networking",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ],
        )
        for name in names or PICTURES:
            picture = PICTURES[name]
            page = browser.new_page(
                viewport={"width": picture.width, "height": 1700}, device_scale_factor=1.5
            )
            page.set_default_timeout(PATIENCE_MS)
            page.goto(server.url + picture.address)
            page.locator(picture.ready).first.wait_for()
            page.locator(".job, [data-pending]").first.wait_for(state="detached")
            bottom = page.locator(picture.last).evaluate("e => e.getBoundingClientRect().bottom")
            page.screenshot(
                path=Path(__file__).parent / f"{name}.png",
                clip={"x": 0, "y": 0, "width": picture.width, "height": bottom + 14},
                animations="disabled",
            )
            page.close()


if __name__ == "__main__":
    main(sys.argv[1:])
