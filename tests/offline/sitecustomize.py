"""Keeps name lookups on this machine. Servers that tests start get it through PYTHONPATH."""

import socket

real_lookup = socket.getaddrinfo


def local_lookup(host, port, family=0, type=0, proto=0, flags=0):
    flags |= 0 if host == "localhost" else socket.AI_NUMERICHOST
    return real_lookup(host, port, family, type, proto, flags)


socket.getaddrinfo = local_lookup
