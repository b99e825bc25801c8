"""careless.py MODE: code that takes a blocking call's count for granted, as much real code does.

It makes the file "begun" after its first transfer, and goes on until the file "enough" exists.
`print` writes long lines, unbuffered, and `check` reads them; `receive` takes frames from a child.
The last two print how many were damaged.
"""
import os
import socket
import sys
import zlib

LINE = "".join(f"{number:07x} " for number in range(50_000))
FRAME = LINE.encode() * 3


def repeat(transfer):
    transfer()
    open("begun", "w").close()
    while not os.path.exists("enough"):
        transfer()


def print_lines():
    repeat(lambda: print(LINE))


def check_lines():
    whole = [line == LINE + "\n" for line in sys.stdin]
    print(f"{whole.count(False) if whole else 'all'} wrong")


def receive_frames():
    near, far = socket.socketpair()
    if os.fork() == 0:
        repeat(lambda: far.sendall(FRAME))
        return
    far.close()
    checksum = zlib.crc32(FRAME)
    frames = iter(lambda: near.recv(len(FRAME), socket.MSG_WAITALL), b"")
    whole = [zlib.crc32(frame) == checksum for frame in frames]
    print(f"{whole.count(False) if whole else 'all'} wrong")


{"print": print_lines, "check": check_lines, "receive": receive_frames}[sys.argv[1]]()
