import socket
import subprocess
from types import SimpleNamespace
from unittest.mock import MagicMock
from urllib.request import ProxyHandler, build_opener

import pytest
from bokeh.server.util import check_allowlist, create_hosts_allowlist
from browser_support import HOST, free_port, running

from bfexplorer.cli import serve
from bfexplorer.cli.main import main


@pytest.fixture
def get_server(monkeypatch):
    mock = MagicMock()
    monkeypatch.setattr("panel.io.server.get_server", mock)
    monkeypatch.setattr("bfexplorer.dashboard.site.prepare", MagicMock())
    return mock


def interfaces(monkeypatch, **addresses):
    entries = {name: [SimpleNamespace(family=socket.AF_INET, address=at)] for name, at in addresses.items()}
    monkeypatch.setattr(serve.psutil, "net_if_addrs", lambda: entries)
    states = {name: SimpleNamespace(isup=name != "unplugged") for name in addresses}
    monkeypatch.setattr(serve.psutil, "net_if_stats", lambda: states)


def test_it_serves_the_dashboard_on_loopback_only(tmp_path):
    port = free_port()
    command = ["-m", "bfexplorer", "serve", "--port", port]
    with running(command, port, cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        assert b"<title>bfexplorer</title>" in build_opener(ProxyHandler({})).open(server.url).read()
        listening = {each.laddr.ip for each in server.process.net_connections() if each.status == "LISTEN"}
        assert listening == {HOST}


def test_a_classroom_gets_its_link_and_its_websocket_origin(get_server, monkeypatch, capsys):
    interfaces(monkeypatch, loopback=HOST, wifi="192.0.2.7", unplugged="192.0.2.8")
    assert main(["serve", "--classroom", "--port", "6000"]) == 0
    options = get_server.call_args.kwargs
    assert options["address"] == "0.0.0.0"
    assert "192.0.2.7:6000" in options["websocket_origin"]
    assert not {"*", "192.0.2.8:6000"} & set(options["websocket_origin"])
    assert "Link to hand out: http://192.0.2.7:6000/" in capsys.readouterr().out


def test_a_proxy_on_https_is_allowed_as_browsers_name_it(get_server):
    assert main(["serve", "--allow-websocket-origin", "Trees.example.org:443"]) == 0
    allowed = create_hosts_allowlist(get_server.call_args.kwargs["websocket_origin"], 5006)
    assert check_allowlist("trees.example.org", allowed)
    assert not check_allowlist("trees.example.org:8000", allowed)


def test_a_classroom_needs_a_network(get_server, monkeypatch, capsys):
    interfaces(monkeypatch, loopback=HOST)
    assert main(["serve", "--classroom"]) == 2
    assert "no network" in capsys.readouterr().err


def test_a_port_in_use_gets_a_message(capsys):
    with socket.create_server((HOST, 0)) as taken:
        assert main(["serve", "--port", str(taken.getsockname()[1])]) == 2
    assert "is in use" in capsys.readouterr().err
