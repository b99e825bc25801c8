"""python3 control_loop.py SECONDS: a loop at 25, 50 or 125 Hz that checksums, compresses, and
sleeps until its next deadline. Prints the true shares of zlib's two functions; see truth.h.

Each call lasts about a millisecond or more, so the interpreter and the readings of the CPU clock
take a few parts in a thousand of what is measured."""
import os
import random
import sys
import time
import zlib

CLOCK_MONOTONIC_COARSE = 6

seed = int(os.environ.get("FG_SEED") or random.randrange(10**9))
random.seed(seed)
period = random.choice([0.008, 0.02, 0.04])
noise = os.urandom(1 << 16)
compressor = zlib.compressobj()


def sized_for(function, seconds):
    """As many bytes as the function takes about that long for."""
    trial = noise * 4
    function(trial)
    start = time.thread_time()
    function(trial)
    size = int(len(trial) * seconds / (time.thread_time() - start))
    return (noise * (size // len(noise) + 1))[:size]


spent = {"crc32_z": 0.0, "deflate": 0.0}


def timed(name, function):
    def call(data):
        start = time.thread_time()
        function(data)
        spent[name] += time.thread_time() - start
    return call


checksum = timed("crc32_z", zlib.crc32)
compress = timed("deflate", compressor.compress)
to_checksum = sized_for(checksum, period * random.uniform(0.12, 0.25))
to_compress = sized_for(compress, period * random.uniform(0.12, 0.25))

deadline = time.monotonic()
end = deadline + float(sys.argv[1])
while time.monotonic() < end:
    deadline += period
    time.sleep(max(0, deadline - time.monotonic()))
    checksum(to_checksum)
    compress(to_compress)

whole = time.process_time()
tick = round(1 / time.clock_getres(CLOCK_MONOTONIC_COARSE))
shares = " ".join(f"{name}={100 * seconds / whole:.2f}" for name, seconds in spent.items())
print(f"truth seed={seed} tick={tick} cpu={whole:.4f} period={period * 1e9:.0f} {shares}",
      file=sys.stderr, flush=True)
# The interpreter's shutdown would be sampled, but not measured.
os._exit(0)
