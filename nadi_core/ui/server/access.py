"""Who can reach the app, and so what it may show and do."""

import os
from dataclasses import dataclass
from ipaddress import ip_address


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class Audience:
    """The people at the other end: the owner alone, or visitors, with or without a password."""

    visitors: bool
    signed_in: bool = False

    @classmethod
    def of(cls, host: str, *, exposed: bool = False, signed_in: bool = False) -> "Audience":
        """Work out the audience. `exposed` says that a share link or a proxy leads to the app."""
        return cls(exposed or on_space() or not is_loopback(host), signed_in)

    @property
    def owner(self) -> bool:
        """Only the owner may download corpora or change the workspace."""
        return not self.visitors

    @property
    def sees_private(self) -> bool:
        return self.owner or self.signed_in

    @property
    def needs_key(self) -> bool:
        """Every account on a machine can reach its loopback, so that alone proves no owner."""
        return self.owner and not self.signed_in


def on_space() -> bool:
    return bool(os.environ.get("SPACE_ID"))
