"""Parks a thread and a child process, keeps another thread busy, and creates the file "ready"."""
import os
import threading


class Oven:
    def fire(self, text):
        copy = "SECRET\n    SECRET (a.py:1)\nThread 5 (idle)\n"
        os.read(never, 1)
        return copy


def spin():
    open("ready", "w").close()
    while True:
        pass


never, keeps_open = os.pipe()
if os.fork() == 0:
    os.close(keeps_open)
    os.read(never, 1)
else:
    threading.Thread(target=Oven().fire, args=("SECRET (b.py:3)",)).start()
    threading.Thread(target=spin, name='a "b": c').start()
    os.read(never, 1)
