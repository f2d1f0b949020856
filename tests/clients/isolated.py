"""Runs a client in a network that has only loopback, on which just the test's own servers answer.

Usage: isolated.py PORT,PORT PROGRAM ARGUMENT...

Where the system gives no namespaces, it says so and runs the client as it is.
"""

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
import sys
import threading
from pathlib import Path

NEW_USER_MOUNTS_AND_NETWORK = 0x10000000 | 0x00020000 | 0x40000000
SET_INTERFACE_FLAGS, UP = 0x8914, 1
MACHINE_WIDE_SETTINGS = ["/etc/claude-code", "/etc/codex", "/etc/gemini-cli"]


def isolate():
    libc = ctypes.CDLL(None, use_errno=True)
    user, group = os.getuid(), os.getgid()
    if libc.unshare(NEW_USER_MOUNTS_AND_NETWORK):
        raise OSError(ctypes.get_errno(), "unshare")
    for name, text in [("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")]:
        Path("/proc/self", name).write_text(text)
    for folder in filter(os.path.isdir, MACHINE_WIDE_SETTINGS):
        if libc.mount(b"none", folder.encode(), b"tmpfs", 0, None):
            raise OSError(ctypes.get_errno(), "mount")
    fcntl.ioctl(socket.socket(), SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))


def can_isolate():
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        isolate()
    except (OSError, AttributeError):
        os._exit(1)
    os._exit(0)


def copy(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


def relay(listener):
    """The listener is in the client's network, and this process is not."""
    while True:
        inside, _ = listener.accept()
        try:
            outside = socket.create_connection(listener.getsockname())
        except OSError:
            inside.close()
            continue
        for ends in [(inside, outside), (outside, inside)]:
            threading.Thread(target=copy, args=ends, daemon=True).start()


ports, command = [int(port) for port in sys.argv[1].split(",")], sys.argv[2:]
if not can_isolate():
    print("This system gives no namespaces, so the client shares its network.", file=sys.stderr, flush=True)
    os.execvp(command[0], command)

ours, theirs = socket.socketpair()
if not (client := os.fork()):
    isolate()
    listeners = [socket.create_server(("127.0.0.1", port)) for port in ports]
    socket.send_fds(theirs, [b"."], [listener.fileno() for listener in listeners])
    os.execvp(command[0], command)
theirs.close()
for descriptor in socket.recv_fds(ours, 1, len(ports))[1]:
    threading.Thread(target=relay, args=[socket.socket(fileno=descriptor)], daemon=True).start()
sys.exit(os.waitstatus_to_exitcode(os.waitpid(client, 0)[1]))
