"""`bfexplorer serve`."""

import argparse
import errno
import ipaddress
import socket
import sys
import webbrowser

import psutil

from bfexplorer.errors import InputError

LOOPBACK = "127.0.0.1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=5006, help="default %(default)s")
    parser.add_argument(
        "--classroom",
        action="store_true",
        help="let anyone on the local network in, with no password, and print the link to hand out",
    )
    parser.add_argument(
        "--allow-websocket-origin",
        action="append",
        default=[],
        metavar="HOST:PORT",
        help="another name by which browsers reach this server, such as a proxy's; 443 for HTTPS",
    )
    parser.add_argument("--show", action="store_true", help="open the dashboard in a browser")


def network_addresses() -> list[str]:
    """This computer's IPv4 addresses on networks that are up, read from its own interfaces."""
    up = {name for name, status in psutil.net_if_stats().items() if status.isup}
    addresses = [
        ipaddress.ip_address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family == socket.AF_INET
    ]
    return [str(each) for each in addresses if not (each.is_loopback or each.is_link_local)]


def run(arguments: argparse.Namespace) -> None:
    port = arguments.port
    if not 1 <= port <= 65535:
        raise InputError(f"The port must be from 1 to 65535, not {port}.")
    shared = network_addresses() if arguments.classroom else []
    if arguments.classroom and not shared:
        raise InputError("This computer is on no network, so a class could not reach it.")
    name = socket.gethostname().lower().removesuffix(".local")
    hosts = ["localhost", LOOPBACK, *shared, *([name, f"{name}.local"] if shared else [])]

    links = [f"http://{address}:{port}/" for address in shared]
    # A browser leaves 443 out of an HTTPS origin, which Bokeh then matches as it would a bare host.
    proxies = [each.lower() for each in arguments.allow_websocket_origin]
    proxies += [each.removesuffix(":443") for each in proxies if each.endswith(":443")]

    import segno
    from panel.io.server import get_server

    from bfexplorer.dashboard.site import Dashboard, prepare

    try:
        server = get_server(
            {"/": lambda: Dashboard(links).template()},
            title="bfexplorer",
            port=port,
            address="0.0.0.0" if shared else LOOPBACK,
            websocket_origin=[f"{host}:{port}" for host in hosts] + proxies,
        )
    except ValueError as error:
        raise InputError(f"Write --allow-websocket-origin as HOST:PORT. {error}") from None
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise InputError(f"Port {port} is in use. Choose another, such as --port {port + 1}.") from None
    prepare()
    server.start()
    print(f"The dashboard is at http://localhost:{port}/ (Ctrl-C stops it).", flush=True)
    for link in links:
        print(f"Link to hand out: {link} (Join, on any page, shows it as a QR code.)", flush=True)
        if sys.stdout.isatty():
            segno.make(link, micro=False).terminal(compact=True)
    if arguments.show:
        webbrowser.open(f"http://localhost:{port}/")
    server.io_loop.start()
