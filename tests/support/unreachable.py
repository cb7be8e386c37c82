"""Loopback ports that cannot be connected to."""

import socket
from contextlib import contextmanager


@contextmanager
def refusing_port():
    """Bound, so that nobody else gets it, but not listening."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@contextmanager
def silent_port():
    """Its queue is full, so Linux drops further packets as a firewall would."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            yield address[1]
