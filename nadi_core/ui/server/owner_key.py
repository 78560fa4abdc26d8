"""The key that tells the owner from the machine's other accounts, as Jupyter's token does."""

from collections.abc import Callable
from secrets import compare_digest, token_hex

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

PARAMETER = "key"


class OwnerKey:
    """A new key for each start. It is needed only while `holds_private_text()` is true."""

    def __init__(self, holds_private_text: Callable[[], bool]) -> None:
        self._holds_private_text = holds_private_text
        self._key = token_hex(24)

    def added_to(self, address: str) -> str:
        return f"{address}?{PARAMETER}={self._key}"

    def exchange(self, request: Request) -> Response | None:
        """If the address has the key, return a redirect that moves it from there to a cookie."""
        # The owner may paste the whole address into the form.
        if not self._matches(request.query_params.get(PARAMETER, "").rpartition("=")[2].strip()):
            return None
        response = RedirectResponse(request.url.remove_query_params(PARAMETER), 303)
        response.set_cookie(_cookie(request), self._key, httponly=True, samesite="lax")
        return response

    def admits(self, request: Request) -> bool:
        # A browser sends the cookie for a page on another port too, which may be anybody's.
        own_origin = f"{request.url.scheme}://{request.url.netloc}"
        from_own_page = request.headers.get("origin", own_origin) == own_origin
        has_key = from_own_page and self._matches(request.cookies.get(_cookie(request), ""))
        return has_key or not self._holds_private_text()

    def _matches(self, given: str) -> bool:
        return compare_digest(given.encode(errors="replace"), self._key.encode())


def _cookie(request: Request) -> str:
    """Return the cookie's name, which has the port in it because all ports share their cookies."""
    return f"nadi-key-{request.url.port}"
