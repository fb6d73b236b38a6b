"""A small stand-in for SQL Server: enough of its protocol, TDS, for Microsoft's real driver to talk to.

It runs no SQL. It notes each login and statement, with its parameters, and gives canned replies.
"""

import re
import socket
import socketserver
import ssl
import struct
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from io import BytesIO

BATCH, RPC, REPLY, ATTENTION, TRANSACTION, LOGIN, PRELOGIN = 1, 3, 4, 6, 14, 16, 18
PREPARE, EXECUTE, PREPARE_AND_EXECUTE = 11, 12, 13
COLLATION = bytes.fromhex("0904d00034")  # code page 1252


def utf16(text):
    return text.encode("utf-16-le")


def _name(text):
    return bytes([len(utf16(text)) // 2]) + utf16(text)


def _token(kind, body):
    return struct.pack("<BH", kind, len(body)) + body


def done(status=0, kind=0xFD):
    return struct.pack("<BHHQ", kind, status, 0, 0)


def error(number, text):
    message = struct.pack("<H", len(text)) + utf16(text)
    return _token(0xAA, struct.pack("<IBB", number, 1, 14) + message + _name("") * 2 + bytes(4)) + done(2)


@dataclass
class Type:
    """A column type's description, and how its values are framed: by a struct code, or in chunks."""

    info: bytes
    frame: str = "B"

    def pack(self, value):
        if self.frame == "chunks":
            chunk = struct.pack("<I", len(value)) + value if value else b""
            return b"\xff" * 8 if value is None else struct.pack("<Q", len(value)) + chunk + bytes(4)
        if value is None:
            return b"\xff\xff" if self.frame == "H" else struct.pack(f"<{self.frame}", 0)
        return struct.pack(f"<{self.frame}", len(value)) + value


INT, BIT = Type(b"\x26\x04"), Type(b"\x68\x01")
NVARCHAR = Type(b"\xe7\x40\x1f" + COLLATION, "H")
NVARCHAR_MAX = Type(b"\xe7\xff\xff" + COLLATION, "chunks")


def result(columns, rows):
    """`columns` has a Type for each name. A value is its bytes on the wire, or an int or text."""

    def raw(value, kind):
        if isinstance(value, int):
            return value.to_bytes(kind.info[1], "little", signed=True)
        return utf16(value) if isinstance(value, str) else value

    heading = b"".join(struct.pack("<IH", 0, 1) + kind.info + _name(name) for name, kind in columns.items())
    body = b"".join(
        b"\xd1" + b"".join(kind.pack(raw(v, kind)) for v, kind in zip(row, columns.values(), strict=True))
        for row in rows
    )
    return struct.pack("<BH", 0x81, len(columns)) + heading + body + done()


@dataclass
class Server:
    port: int = 0
    password: str = "p;w}d='é {"
    certificate: object = None  # a file with a certificate and its key; without it, no encryption
    replies: dict = field(default_factory=dict)  # by pattern: a reply, or a function that gives one
    logins: list = field(default_factory=list)
    log: list = field(default_factory=list)  # (statement, parameters)

    def reply_to(self, statement, parameters):
        self.log.append((statement, parameters))
        reply = next((r for pattern, r in self.replies.items() if re.search(pattern, statement)), done())
        return reply() if callable(reply) else reply


class _Session(socketserver.StreamRequestHandler):
    def handle(self):
        self.state, self.prepared = self.server.state, []
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError, EOFError):
            while True:
                kind, data = self.receive()
                if kind in (BATCH, RPC, TRANSACTION):
                    data = data[int.from_bytes(data[:4], "little") :]
                handlers = {PRELOGIN: self.greet, LOGIN: self.log_in, BATCH: self.batch, RPC: self.calls}
                handlers |= {TRANSACTION: self.transaction, ATTENTION: lambda _: self.send(done(0x20))}
                handlers[kind](data)

    def receive(self):
        data, last = b"", False
        while not last:
            if len(header := self.rfile.read(8)) < 8:
                raise EOFError
            kind, status, length = struct.unpack(">BBH4x", header)
            data, last = data + self.rfile.read(length - 8), status & 1
        return kind, data

    def send(self, data, kind=REPLY):
        for start in range(0, len(data), 4088):
            part = data[start : start + 4088]
            self.wfile.write(struct.pack(">BBH4x", kind, start + 4088 >= len(data), len(part) + 8) + part)

    def greet(self, _):
        encryption = b"\x01" if self.state.certificate else b"\x02"
        self.send(struct.pack(">BHHBHHB", 0, 11, 6, 1, 17, 1, 255) + b"\x10\x00\x10\x00\x00\x00" + encryption)
        if self.state.certificate:  # only as far as the client's verdict on it
            context, incoming, outgoing = (
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
                ssl.MemoryBIO(),
                ssl.MemoryBIO(),
            )
            context.load_cert_chain(self.state.certificate)
            tls = context.wrap_bio(incoming, outgoing, server_side=True)
            while True:
                incoming.write(self.receive()[1])
                with suppress(ssl.SSLWantReadError):
                    tls.do_handshake()
                self.send(outgoing.read(), PRELOGIN)

    def log_in(self, data):
        def item(position):
            offset, length = struct.unpack_from("<HH", data, position)
            return data[offset : offset + 2 * length]

        plain = bytes((byte ^ 0xA5) >> 4 | ((byte ^ 0xA5) & 15) << 4 for byte in item(44))
        user, password, database = (text.decode("utf-16-le") for text in (item(40), plain, item(68)))
        self.state.logins.append((user, password, database))
        if password != self.state.password:
            return self.send(error(18456, f"Login failed for user '{user}'."))
        welcome = b"\x01\x74\x00\x00\x04" + _name("Microsoft SQL Server") + b"\x10\x00\x10\x00"
        changes = [b"\x07\x05" + COLLATION + b"\x00", b"\x04" + _name("4096") * 2]
        self.send(b"".join(_token(0xE3, change) for change in changes) + _token(0xAD, welcome) + done())

    def batch(self, data):
        self.send(self.state.reply_to(data.decode("utf-16-le"), []))

    def transaction(self, data):
        word, change = {5: ("BEGIN", 8), 7: ("COMMIT", 9), 8: ("ROLLBACK", 10)}[data[0]]
        handle = b"\x08" + b"\x01" * 8
        begun = _token(0xE3, b"\x08" + handle + b"\x00")
        tokens = begun if change == 8 else _token(0xE3, bytes([change, 0]) + handle) + begun * (data[3] & 1)
        self.send(tokens + self.state.reply_to(f"{word} TRANSACTION", []))

    def calls(self, data):
        stream, replies = BytesIO(data), []
        while stream.tell() < len(data):
            length = _number(stream, "H")
            procedure = _number(stream, "H") if length == 0xFFFF else stream.read(2 * length)
            stream.read(2)
            values = []
            while (length := stream.read(1)) not in (b"", b"\xff"):
                stream.read(2 * length[0] + 1)
                values.append(_parameter(stream))
            replies.append(self.call(procedure, values))
        self.send(done(1, 0xFE).join(replies) + done(0, 0xFE))

    def call(self, procedure, values):
        reply, handle = done(), b""
        if procedure in (PREPARE, PREPARE_AND_EXECUTE):
            self.prepared.append(values[2])
            handle = (
                b"\xac\x00\x00\x00\x01"
                + bytes(6)
                + INT.info
                + INT.pack(struct.pack("<i", len(self.prepared)))
            )
        if procedure == PREPARE_AND_EXECUTE:
            reply = self.state.reply_to(values[2], values[3:])
        elif procedure == EXECUTE:
            reply = self.state.reply_to(self.prepared[values[0] - 1], values[1:])
        elif isinstance(procedure, bytes) and utf16("describe_undeclared") in procedure:
            reply = error(11501, "The batch could not be analyzed.")
        return reply[:-13] + done(reply[-12] | 1, 0xFF) + b"\x79" + bytes(4) + handle


def _number(stream, code):
    return struct.unpack(f"<{code}", stream.read(struct.calcsize(code)))[0]


def _parameter(stream):
    kind = stream.read(1)[0]
    if kind in (0x26, 0x68, 0x6D):  # an integer, a bit, a float
        stream.read(1)
        raw = stream.read(_number(stream, "B"))
        if kind == 0x6D and raw:
            return struct.unpack("<d", raw)[0]
        return int.from_bytes(raw, "little", signed=True) if raw else None
    if kind == 0x63:  # ntext
        stream.read(9)
        raw = None if (length := _number(stream, "i")) < 0 else stream.read(length)
    else:
        is_max = _number(stream, "H") == 0xFFFF
        stream.read(0 if kind == 0xA5 else 5)
        if is_max:
            chunks = iter(lambda: stream.read(_number(stream, "I")), b"")
            raw = None if _number(stream, "q") == -1 else b"".join(chunks)
        else:
            raw = None if (length := _number(stream, "h")) < 0 else stream.read(length)
    return raw if raw is None or kind == 0xA5 else raw.decode("cp1252" if kind == 0xA7 else "utf-16-le")


@contextmanager
def running_server():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Session) as listener:
        listener.daemon_threads = True
        listener.state = Server(listener.server_address[1])
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield listener.state
        finally:
            listener.shutdown()
