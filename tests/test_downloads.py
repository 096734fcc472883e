"""Every server here is the test's own, on loopback. No name is looked up."""

import hashlib
import http.server
import shutil
import socket
import ssl
import subprocess
import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from tfal.cli import main
from tfal.datasets import downloads, image_files, images
from tfal.reproduce import command, items

BODY = b"invented content"
MD5 = hashlib.md5(BODY).hexdigest()


@pytest.fixture(autouse=True)
def pauses(tmp_path, monkeypatch):
    """The pauses that were asked for. None is waited out."""
    asked = []
    monkeypatch.setattr(downloads, "time", SimpleNamespace(sleep=asked.append))
    monkeypatch.setenv("TFAL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("TFAL_DATA", raising=False)
    return asked


@pytest.fixture
def serve():
    """Start a server that gives ``answers`` in turn, and repeats the last. Return its address and the paths asked."""
    servers, finished = [], threading.Event()

    def start(*answers, tls=None):
        asked = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                answer = answers[min(len(asked), len(answers) - 1)]
                asked.append(self.path)
                if answer not in ("hang up", "silent"):
                    body = b"<html>" if answer == "web page" else BODY
                    self.send_response(answer if isinstance(answer, int) else 200)
                    self.send_header("Content-Length", str(len(body)))
                    self.end_headers()
                    self.wfile.write(body[:4] if answer in ("cut off", "stall") else body)
                if answer in ("silent", "stall"):
                    finished.wait(10)

            def log_message(self, *_):
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}", asked

    yield start
    finished.set()
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def closed_port():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{ours.getsockname()[1]}"


def fetch(urls):
    return downloads.fetch_verified("set/file.bin", urls, "md5", MD5)


def failure(urls):
    with pytest.raises(downloads.MissingData, match=r"browser, and save it as .*file\.bin.*TFAL_DATA") as caught:
        fetch(urls)
    assert not [path for path in downloads.cache().rglob("*") if path.is_file()]
    return str(caught.value)


@pytest.mark.parametrize("fault", [408, 429, 500, 503, "hang up", "cut off"])
def test_a_fault_that_passes_is_outlasted(serve, pauses, fault):
    url, asked = serve(fault, fault, 200)
    assert fetch(url).read_bytes() == fetch(url).read_bytes() == BODY
    assert (len(asked), pauses) == (3, [1, 2])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(503, "HTTP 503 Service Unavailable"), ("hang up", "without response"), ("cut off", "more expected)")],
)
def test_a_fault_that_stays_is_named_after_four_attempts(serve, pauses, fault, cause):
    url, asked = serve(fault)
    assert f"{cause}; tried 4 times" in failure(url)
    assert (len(asked), pauses) == (4, [1, 2, 4])


@pytest.mark.parametrize(("fault", "cause"), [(403, "HTTP 403"), (404, "HTTP 404"), ("web page", "checksum differs")])
def test_a_fault_that_cannot_pass_is_not_retried(serve, pauses, fault, cause):
    url, asked = serve(fault)
    assert cause in failure(url)
    assert (len(asked), pauses) == (1, [])


@pytest.mark.parametrize("fault", ["silent", "stall"])
def test_a_timeout_before_or_after_the_headers(serve, monkeypatch, fault):
    monkeypatch.setattr(downloads, "TIMEOUT", 0.05)
    assert "timed out; tried 4 times" in failure(serve(fault)[0])


def test_a_refused_connection(closed_port):
    assert "refused; tried 4 times)" in failure(closed_port)


def test_a_failure_at_the_proxy_is_not_blamed_on_the_server(serve, closed_port, monkeypatch):
    monkeypatch.setenv("http_proxy", closed_port)
    monkeypatch.delenv("no_proxy")
    monkeypatch.delenv("NO_PROXY", raising=False)
    assert "the connection to the proxy failed" in failure(serve(200)[0])


@pytest.mark.parametrize(("code", "retries"), [(socket.EAI_NONAME, 0), (socket.EAI_AGAIN, 3)])
def test_a_host_that_is_not_found(closed_port, pauses, monkeypatch, code, retries):
    def look_up(*_, **__):
        raise socket.gaierror(code, "no such host")

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    assert "no such host" in failure(closed_port)
    assert len(pauses) == retries


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_an_unverified_certificate_is_refused_and_the_remedy_works(serve, pauses, tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    url, asked = serve(200, tls=tls)
    message = failure(url)
    assert "certificate verify failed" in message
    assert "REQUESTS_CA_BUNDLE" in message
    assert (asked, pauses) == ([], [])
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    assert fetch(url).read_bytes() == BODY


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_network(serve, pauses, tmp_path):
    (tmp_path / "cache").touch()
    url, asked = serve(200)
    with pytest.raises(downloads.MissingData, match=r"\(\[(Errno|WinError).*cache"):
        fetch(url)
    assert (asked, pauses) == ([], [])


def test_each_address_is_named_with_its_own_cause(serve):
    first, second = serve(404)[0], serve(403)[0]
    message = failure([first, second])
    assert f"{first} (the server answered HTTP 404 Not Found) or {second} (the server answered HTTP 403" in message


def test_cinic_is_tried_at_its_newer_addresses_and_then_at_the_older(serve, monkeypatch):
    url, asked = serve(404, "web page", 200)
    monkeypatch.delenv("TFAL_IMAGES_URL")
    monkeypatch.setitem(image_files.NEWER_ADDRESSES, image_files.CINIC, (f"{url}/content", f"{url}/download"))
    monkeypatch.setitem(image_files.ARCHIVES, image_files.CINIC, (url, MD5))
    assert image_files._archive(image_files.CINIC).read_bytes() == BODY
    assert asked == ["/content", "/download", "/CINIC-10.tar.gz"]


@pytest.fixture
def weights_server(serve, monkeypatch):
    def start(answer):
        url, asked = serve(answer)
        monkeypatch.setenv("TFAL_IMAGES_URL", url)
        monkeypatch.setitem(image_files.ARCHIVES, image_files.VGG16, ("", MD5))
        return asked

    return start


@pytest.fixture
def runs(monkeypatch):
    """Panel (f) with the pretrained network and with a small one, on blank images."""
    from tfal.experiments.parts import balance_work

    x, y = np.zeros((5000, 1, 1, 3), np.uint8), np.arange(5000) % 10
    monkeypatch.setattr(balance_work, "_load", lambda name: images.Images(x, y, x, y))
    return [items.catalogue()["balance-f"].at("quick", {"backbone": backbone}) for backbone in ("vgg16", "own")]


def test_the_command_fetches_the_vgg16_weights_once_for_all_units(weights_server, runs):
    asked = weights_server(200)
    assert command._with_data(runs[1:]) == (runs[1:], {})
    assert asked == []
    assert command._with_data(runs) == (runs, {})
    assert image_files.vgg16_weights().read_bytes() == BODY
    assert asked == [f"/{image_files.VGG16}"]


def test_missing_weights_skip_only_the_run_that_needs_them(weights_server, runs):
    weights_server(404)
    ready, skipped = command._with_data(runs)
    assert ready == runs[1:]
    assert [image_files.VGG16 in cause for cause in skipped] == [True]


def test_the_need_for_weights_is_not_part_of_a_units_key(runs):
    pretrained, small = (run.units[0] for run in runs)
    assert pretrained.values == replace(pretrained, data=small.data).values


def test_the_data_command_fetches_the_weights(weights_server, capsys):
    weights_server(200)
    assert main(["data", "download", "vgg16"]) == 0
    assert "\nvgg16: present" in capsys.readouterr().out
