"""The Python configurable-http-proxy, set up for a class."""

import sys
from importlib import import_module
from typing import Any

from tornado.httpclient import AsyncHTTPClient


def _to_the_kernel(handler: Any, message: str | bytes) -> None:
    if handler.ws_client:
        handler.ws_client.write_message(message, binary=isinstance(message, bytes))


def main() -> None:
    proxy = import_module("configurable_http_proxy.cli")
    # By default it forwards 10 requests at once, for 20 s at most, and each learner who waits for
    # a server to start holds one open.
    AsyncHTTPClient.configure(None, max_clients=1000, defaults={"request_timeout": 300})
    # It passes on a binary message as text, which breaks a widget's file upload.
    import_module("configurable_http_proxy.handlers").ProxyHandler.on_message = _to_the_kernel
    # It would overwrite the headers in which an HTTPS server in front says what it is.
    proxy.main(["--no-x-forward", *sys.argv[1:]])


if __name__ == "__main__":
    main()
