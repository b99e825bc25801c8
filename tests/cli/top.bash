# shellcheck shell=bash
# For the tests of fg-top.

# rows ARGUMENT...: fg-top's rows, with single spaces.
rows() {
    fg-top "$@" | awk '!/^#/ { $1 = $1; print }'
}

lines() {
    printf '%s\n' "$@"
}

kiln() {
    lines 'main;glaze;memcpy 30' 'main;glaze 10' 'main;trim;memcpy 10' 'main;walk;walk;walk 50'
}

waits() {
    lines '# fg v=1 mode=wall unit=us total=4000000 rate=100 duration=2 cpus=4 0' \
        'main;fetch;read;entry_SYSCALL_64;vfs_read;schedule;[blocked] 1500000' \
        'main;other;fetch;__poll;sys_poll;do_poll;[blocked] 500000' \
        'main;spin 1500000' 'main;spin;[runnable] 500000'
}

# from_json EXPRESSION: prints each item of a Python expression over `j`, the JSON on standard input.
from_json() {
    PYTHONUTF8=1 python3 -c "import json, sys; j = json.load(sys.stdin); print(*($1), sep='\n')"
}
