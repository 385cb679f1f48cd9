"""The address by which a client reached the server, which a proxy tells in its headers."""

import re

from starlette.requests import Request

_FORWARDED = re.compile(r'(\w+)="?([^";]*)')


def public_url(request: Request, path: str) -> str:
    """The headers need not be trusted, as the address goes only to the client that sent them."""

    def first(header: str) -> str:
        """Each further proxy adds its own after a comma."""
        return request.headers.get(header, "").partition(",")[0].strip()

    forwarded = {name.lower(): value for name, value in _FORWARDED.findall(first("forwarded"))}
    scheme = forwarded.get("proto") or first("x-forwarded-proto") or request.url.scheme
    host = forwarded.get("host") or first("x-forwarded-host") or request.url.netloc
    port = first("x-forwarded-port")
    if port not in ("", "80", "443") and not re.search(r":\d+$", host):
        host += f":{port}"
    prefix = first("x-forwarded-prefix").strip("/")
    return f"{scheme}://{host}{prefix and '/'}{prefix}{path}"
