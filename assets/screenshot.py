"""Take the pictures of the app, with the shipped model on the sample corpus.

python -m assets.screenshot
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from tests.served import served

# Each picture's address, what shows that it is ready, and its width and height.
PICTURES = {
    "classify": ("/?__theme=light", ".tally", 1280, 1290),
    "classify-phone": ("/ar?__theme=dark", ".tally", 390, 780),
    "errors": ("/?tab=errors&gold=KW&pred=BH&__theme=light", ".heatmaplayer image", 1280, 1080),
}


def main() -> None:
    with TemporaryDirectory() as home, served(Path(home)) as server, sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=[
                "--disable-background-networking",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ],
        )
        for name, (address, ready, width, height) in PICTURES.items():
            page = browser.new_page(
                viewport={"width": width, "height": height}, device_scale_factor=1.5
            )
            page.goto(server.url + address)
            page.locator(ready).first.wait_for(timeout=120_000)
            page.locator(".job").first.wait_for(state="detached")
            page.screenshot(path=Path(__file__).parent / f"{name}.png", animations="disabled")
            page.close()


if __name__ == "__main__":
    main()
