"""Put before the scripts that jail_python runs."""
import os
import socket
import ssl
import struct
import time

socket.setdefaulttimeout(60)


def dial(host, port):
    return socket.create_connection((host, port))


def rest(connection):
    """All that comes until the connection is closed or reset."""
    data = b""
    try:
        while more := connection.recv(65536):
            data += more
    except ConnectionError:
        pass
    return data


def exchange(host, port, data):
    """The answer to `data` and a half close; empty if the connection is refused."""
    try:
        connection = dial(host, port)
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
    except TimeoutError:
        raise
    except OSError:
        return b""
    return rest(connection)


def hello(name, piece=16384):
    """A real client hello, in records of `piece` bytes."""
    context, outgoing = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.MemoryBIO()
    context.check_hostname = False
    try:
        context.wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname=name).do_handshake()
    except ssl.SSLWantReadError:
        body = outgoing.read()[5:]
    pieces = [body[at : at + piece] for at in range(0, len(body), piece)]
    return b"".join(b"\x16\x03\x01" + struct.pack(">H", len(piece)) + piece for piece in pieces)


def with_extension(record, kind, data):
    """A hello of one record, with one more extension at its end."""
    body, at = record[9:] + struct.pack(">HH", kind, len(data)) + data, 34
    for width in 1, 2, 1:
        at += width + int.from_bytes(body[at : at + width], "big")
    body = body[:at] + struct.pack(">H", len(body) - at - 2) + body[at + 2 :]
    return record[:3] + struct.pack(">HI", len(body) + 4, 1 << 24 | len(body)) + body


def question(name, kind=1):
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    return struct.pack(">6H", 7, 0x100, 1, 0, 0, 0) + labels + struct.pack(">BHH", 0, kind, 1)


def datagram(host, port, data):
    """The answer, or None if the kernel refuses."""
    family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    connection = socket.socket(family, kind)
    connection.connect(address)
    connection.send(data)
    try:
        return connection.recv(65536)
    except ConnectionRefusedError:
        return None


ALERT = b"\x15\x03\x03\x00\x02\x02\x31"
PROXY = ("127.0.0.1", 61080)
