"""Why a download failed, and whether another attempt could succeed."""

import http.client
import socket
import ssl
from collections.abc import Iterator
from typing import NamedTuple

import requests


class Diagnosis(NamedTuple):
    cause: str
    transient: bool


def diagnose(error: Exception) -> Diagnosis:
    """Errors that are not the network's, such as a full disk or a wrong checksum, keep their own words."""
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status, reason = error.response.status_code, error.response.reason or ""
        return Diagnosis(f"the server answered HTTP {status} {reason}".strip(), status in (408, 429) or status >= 500)
    if isinstance(error, requests.ConnectionError | requests.Timeout | requests.exceptions.ChunkedEncodingError):
        *_, innermost = _wrapped(error)
        cause, transient = _connection_failure(innermost)
        through_proxy = isinstance(error, requests.exceptions.ProxyError)
        return Diagnosis(f"at the proxy, {cause}" if through_proxy else cause, transient)
    return Diagnosis(str(error), False)


def _wrapped(error: BaseException) -> Iterator[BaseException]:
    """The error, and then each one inside it: requests wraps those of urllib3, which wraps the system's."""
    yield error
    inner = error.__cause__ or next((part for part in error.args if isinstance(part, BaseException)), None)
    if inner is not None:
        yield from _wrapped(inner)


def _connection_failure(error: BaseException) -> Diagnosis:
    match error:
        case ssl.SSLCertVerificationError():
            return Diagnosis(
                f"the server's certificate cannot be verified: {error.verify_message}. If the server sends an "
                "incomplete chain, a browser can usually complete it, or set REQUESTS_CA_BUNDLE to a PEM file "
                "with the intermediate and root certificates",
                False,
            )
        case socket.gaierror(errno=socket.EAI_AGAIN):
            return Diagnosis("the host's name could not be looked up; this machine may be offline", True)
        case socket.gaierror():
            return Diagnosis("the host is unknown; the address may be wrong, or this machine offline", False)
        case ConnectionRefusedError():
            return Diagnosis("the connection was refused", True)
        case TimeoutError():
            return Diagnosis("the connection timed out", True)
        case ConnectionError() | ssl.SSLEOFError() | http.client.IncompleteRead():
            return Diagnosis("the connection was lost", True)
        case ssl.SSLError():
            return Diagnosis(f"no secure connection could be made: {error}", False)
    return Diagnosis(f"the connection failed: {error}", True)
