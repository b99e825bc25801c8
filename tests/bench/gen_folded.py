#!/usr/bin/env python3
"""Writes many distinct folded stacks, the same ones for the same seed.

Each stack keeps a prefix of an earlier one and grows a new tail, so stacks share prefixes as in a
real call tree. The mean depth is about 30, and the weights are heavy-tailed.
"""
import argparse
import random
import sys

Stack = tuple[str, ...]

WORDS = ("Buffer Cache Channel Codec Config Context Event Executor Filter Handler Index "
         "Loader Message Node Parser Pool Query Queue Reader Request Router Session "
         "Socket Store Stream Table Task Token Worker Writer").split()
VERBS = ("accept apply build call decode dispatch encode execute find flush get handle "
         "invoke load merge next parse poll process put read run send visit write").split()
PACKAGES = ("java/util java/util/concurrent io/netty/channel org/apache/kafka "
            "org/springframework/web com/example/orders sun/nio/ch").split()
NAMESPACES = "std folly rocksdb grpc_core boost::asio v8::internal llvm absl".split()
TYPES = ["int", "char", "unsigned long", "std::string", "Slice const&", "Node*"]
ROOTS = ["java", "server", "worker", "rpc_io"]


def make_name(source: random.Random) -> str:
    pick = source.choice
    owner = pick(WORDS) + pick(WORDS)
    method = pick(VERBS) + pick(WORDS)
    kind = source.random()
    if kind < 0.5:
        return f"{pick(PACKAGES)}/{owner}.{method}"
    if kind < 0.85:
        return f"{pick(NAMESPACES)}::{owner}::{method}"
    return f"{pick(NAMESPACES)}::{owner}<{pick(TYPES)}, {pick(TYPES)}>::{method}"


def make_stacks(source: random.Random, count: int) -> list[Stack]:
    names = list(dict.fromkeys(make_name(source) for _ in range(50000)))

    def frames(depth: int) -> Stack:
        return tuple(names[int(len(names) * source.random() ** 2)] for _ in range(depth))

    stacks = [(root,) + frames(29) for root in ROOTS][:count]
    seen = set(stacks)
    while len(stacks) < count:
        parent = source.choice(stacks)
        depth = min(120, max(3, round(source.gauss(0.7 * len(parent) + 9, 5))))
        tail = 1 + int(source.expovariate(0.5))
        kept = max(1, min(len(parent), depth - tail))
        stack = parent[:kept] + frames(depth - kept)
        if stack not in seen:
            seen.add(stack)
            stacks.append(stack)
    return stacks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lines", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--order", choices=["sorted", "shuffled"], default="sorted")
    options = parser.parse_args()

    source = random.Random(options.seed)
    lines = sorted(f"{';'.join(stack)} {min(100000, int(source.paretovariate(1.2)))}\n"
                   for stack in make_stacks(source, options.lines))
    if options.order == "shuffled":
        random.Random(options.seed).shuffle(lines)
    sys.stdout.writelines(lines)


if __name__ == "__main__":
    main()
