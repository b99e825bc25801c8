"""Splits its CPU time 75/25 between two functions, for the milliseconds given.

With "fork" after them, a child does the work. Turns are of random length, so that
no sampling rate keeps step with them.
"""
import os
import sys
import time


def spin(count):
    seed = 1
    for i in range(count):
        seed = (seed * 31 + i) & 0xFFFFFF


def heavy(size):
    spin(3 * size)


def light(size):
    spin(size)


def main():
    if "fork" in sys.argv and os.fork() > 0:
        os.wait()
        return
    print("ready", flush=True)
    end = time.process_time() + int(sys.argv[1]) / 1000
    while time.process_time() < end:
        size = 64 * os.urandom(1)[0]
        heavy(size)
        light(size)


main()
