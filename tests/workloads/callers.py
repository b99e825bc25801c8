"""usage: callers.py MODE SECONDS. Python calls whose callers are known, for at least that much CPU
time in each thread. It says "ready" once it has started."""

import asyncio
import os
import random
import sys
import threading
import time
import zlib

DATA = bytes(range(256)) * 512


def tiny(number):
    return number + 1


def spin(turns):
    total = 0
    for _ in range(turns):
        total = tiny(total)
    return total


def heavy():
    return spin(3000)


def light():
    return spin(1000)


def produce():
    for _ in range(50):
        yield spin(20)


def consume():
    return sum(produce())


def by_key(number):
    return tiny(-number)


def sort():
    return sorted(range(500), key=by_key)


class Shape:
    def __init__(self):
        self.size = spin(20)


def construct():
    for _ in range(50):
        Shape()


def compress():
    return zlib.compress(DATA)


async def step():
    spin(200)
    await asyncio.sleep(0)


async def serve(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        await step()


def repeat(seconds, *functions):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for function in functions:
            function()


def descend(depth, seconds):
    return descend(depth - 1, seconds) if depth else repeat(seconds, heavy)


def größe_名前_𠮷():
    return spin(3000)


def nap():
    time.sleep(0.02)


def doze():
    time.sleep(0.01)


def wait_for_ever(seconds):
    threading.Event().wait(seconds)


def threads(seconds):
    workers = [
        threading.Thread(target=repeat, args=(seconds, heavy), name="longer-than-the-kernel-keeps"),
        threading.Thread(target=repeat, args=(seconds, compress), name="zipper"),
        threading.Thread(target=wait_for_ever, args=(seconds,), name="idler"),
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def mixed(seconds):
    worker = threading.Thread(target=repeat, args=(seconds, heavy), name="名前")
    worker.start()
    worker.join()
    repeat(seconds, consume, sort, construct)


def forks(seconds):
    parent = os.getpid()
    if os.fork() == 0:
        while os.getppid() == parent and time.thread_time() < seconds:
            light()
        os._exit(0)
    os.wait()


def generated(seconds):
    """Each file's code and names are freed before the next take their places."""
    def make(name):
        exec(compile(f"{name}()", f"{name}.py", "exec"), {"first": heavy, "other": light})
    repeat(seconds, lambda: make(random.choice(["first", "other"])))


async def clean_up(seconds):
    try:
        await asyncio.sleep(1000)
    except asyncio.CancelledError:
        repeat(seconds, light)


async def pass_on(seconds):
    await clean_up(seconds)


async def cancel(seconds):
    task = asyncio.create_task(pass_on(seconds))
    await asyncio.sleep(0)
    task.cancel()
    await task


def shares(seconds):
    """Says how its CPU time was divided."""
    used = {heavy: 0.0, light: 0.0}
    while sum(used.values()) < seconds:
        for function in used:
            start = time.thread_time()
            for _ in range(8):
                function()
            used[function] += time.thread_time() - start
    print("heavy", 100 * used[heavy] / sum(used.values()))


def waits(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        nap()
        doze()


def main(mode, seconds):
    print("ready", flush=True)
    if mode == "calls":
        repeat(seconds, light, consume, sort, construct, größe_名前_𠮷)
    elif mode == "async":
        asyncio.run(serve(seconds))
    elif mode == "cancel":
        asyncio.run(cancel(seconds))
    elif mode == "deep":
        descend(900, seconds)
    else:
        globals()[mode](seconds)


main(sys.argv[1], float(sys.argv[2]))
