"""careless.py MODE: code that takes a blocking call's count for granted, as much real code does.

It goes on until there is a file called "enough". `print` writes long lines, unbuffered, and `check`
reads them; `receive` takes frames from a child. The last two print how many were damaged.
"""
import os
import socket
import sys
import zlib

LINE = "".join(f"{number:07x} " for number in range(50_000))
FRAME = LINE.encode() * 3


def print_lines():
    while not os.path.exists("enough"):
        print(LINE)


def check_lines():
    whole = [line == LINE + "\n" for line in sys.stdin]
    print(f"{whole.count(False) if whole else 'all'} wrong")


def receive_frames():
    near, far = socket.socketpair()
    if os.fork() == 0:
        while not os.path.exists("enough"):
            far.sendall(FRAME)
        return
    far.close()
    checksum = zlib.crc32(FRAME)
    frames = iter(lambda: near.recv(len(FRAME), socket.MSG_WAITALL), b"")
    whole = [zlib.crc32(frame) == checksum for frame in frames]
    print(f"{whole.count(False) if whole else 'all'} wrong")


{"print": print_lines, "check": check_lines, "receive": receive_frames}[sys.argv[1]]()
