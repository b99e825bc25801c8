#!/usr/bin/env python3
"""Copies a recording from standard input to standard output, with every file in it emptied but
those of program_*.c. So it holds none of the machine's libraries. See src/target/replay_file.c."""

import struct
import sys

HEADER = struct.Struct("<4Q")
FG_ASK_FILE_CONTENT = 9
MARKER = b"a file of fg-tools' replay tests"


def main() -> None:
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    sink.write(source.readline())
    while header := source.read(HEADER.size):
        kind, subject, detail, length = HEADER.unpack(header)
        answer = source.read(length)
        if kind == FG_ASK_FILE_CONTENT and MARKER not in answer:
            answer = b""
        sink.write(HEADER.pack(kind, subject, detail, len(answer)) + answer)


main()
