"""A loopback TCP relay whose connections share one bandwidth limit.

It replaces Chromium's network emulation, which occasionally stalls for minutes.
"""

import socket
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Lock, Thread
from time import monotonic, sleep

PACKET_BYTES = 1400
ONE_WAY_SECONDS = 0.005


@contextmanager
def start_throttled_proxy(port, kilobits):
    """Yield a URL that forwards to `port` at `kilobits` kbit/s."""
    lock, free_at = Lock(), 0.0

    def delay_packet(size):
        nonlocal free_at
        with lock:
            free_at = arrival_time = max(free_at, monotonic()) + size * 8 / (kilobits * 1000)
        sleep(max(arrival_time - monotonic(), 0) + (ONE_WAY_SECONDS if size < PACKET_BYTES else 0))

    def relay_packets(source, target):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while packet := source.recv(PACKET_BYTES):
                delay_packet(len(packet))
                target.sendall(packet)
            target.shutdown(socket.SHUT_WR)

    class Connection(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as server:
                Thread(target=relay_packets, args=(self.request, server), daemon=True).start()
                relay_packets(server, self.request)

    class Relay(ThreadingTCPServer):
        daemon_threads, request_queue_size = True, 64

    with Relay(("127.0.0.1", 0), Connection) as listener:
        Thread(target=listener.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.server_address[1]}"
        finally:
            listener.shutdown()
