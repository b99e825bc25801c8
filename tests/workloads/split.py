"""Splits its CPU time 75/25 between two functions, for the milliseconds given.

With "fork" after them, a child does the work.
"""
import os
import sys
import time


def spin(count):
    seed = 1
    for i in range(count):
        seed = (seed * 31 + i) & 0xFFFFFF


def heavy():
    spin(30000)


def light():
    spin(10000)


def main():
    if "fork" in sys.argv and os.fork() > 0:
        os.wait()
        return
    print("ready", flush=True)
    end = time.process_time() + int(sys.argv[1]) / 1000
    while time.process_time() < end:
        heavy()
        light()


main()
