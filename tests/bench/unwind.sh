#!/bin/sh
# usage: tests/bench/unwind.sh BUILD
# Builds unwind.c against the archives in BUILD, and runs it.
set -eu
build=$(cd "$1" && pwd)
cd "$(dirname "$0")/../.."

mkdir -p "$build/bench"
"${CC:-cc}" -O2 -std=gnu11 -D_GNU_SOURCE -Iinclude -Itests/unit -o "$build/bench/unwind" \
    tests/bench/unwind.c "tests/unit/unwind/live_$(uname -m).c" \
    "$build/lib/unwind.a" "$build/lib/process.a" "$build/lib/base.a" \
    -lunwind-generic -lunwind -ldw -lelf -lz
exec "$build/bench/unwind"
