"""A browser window that notes what goes wrong in it, and can be handed to the next visitor."""

import re

TIMEOUT_MS = 60_000
INSIDE = re.compile(r"http://127\.0\.0\.1[:/]|data:|blob:|file:")
# Gradio never stops the timer of its loading screen, which takes a tenth of a core from then on.
WITHOUT_GRADIOS_TIMER = """{
  const request = requestAnimationFrame;
  const isTimer = (step) => /performance\\.now\\(\\)-.*1e3/.test(step);
  window.requestAnimationFrame = (step) => (isTimer(step) ? 0 : request(step));
}"""


class Window:
    """One page, with cookies and storage of its own."""

    def __init__(self, browser, url, **options):
        # A spinner would take the processor from the job that it waits for.
        context = browser.new_context(base_url=url, reduced_motion="reduce", **options)
        context.set_default_timeout(TIMEOUT_MS)
        context.add_init_script(WITHOUT_GRADIOS_TIMER)
        context.on("request", self._check_address)
        context.on("console", self._check_message)
        context.on("weberror", lambda error: self.faults.append(f"page error: {error.error}"))
        self.page, self.faults = context.new_page(), []

    def _check_address(self, request):
        # The request goes nowhere, since the browser is started unable to find any other host.
        if not INSIDE.match(request.url):
            self.faults.append(f"request to {request.url}")

    def _check_message(self, message):
        # The page's own policy stops an outside request before the browser tells of it.
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def forget_the_visit(self):
        """Leave the app, and keep nothing of it but the cached files."""
        page, context = self.page, self.page.context
        page.unroute_all()
        context.set_offline(False)
        context.clear_cookies()
        context.clear_permissions()
        page.goto("/robots.txt")
        page.evaluate("sessionStorage.clear(); localStorage.clear()")
