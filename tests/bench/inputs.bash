# shellcheck shell=bash
# The large inputs that several benchmarks share. Each is made once, in the current folder.

# sample COMMAND...: prints perf's text for a recording of the command or, where perf cannot record,
# fg-record's without the lines that only it writes.
sample() {
    if perf record -q -F 9999 -m 4096 --call-graph dwarf -o samples.data -- "$@" 2>/dev/null; then
        perf script --no-inline -i samples.data 2>/dev/null
    else
        fg-record -q -F 9999 -- "$@" 2>/dev/null | grep -v '^#'
    fi
    rm -f samples.data
}

# make_samples repetitive|varied: samples-KIND.txt, which is a short run of g++ repeated to 500 MB,
# or a long one.
make_samples() {
    local file=samples-$1.txt compile=(g++ -O2 "$FG_ROOT/tests/workloads/heavy_compile.cpp" -o /dev/null)
    [[ -e $file ]] && return
    if [[ $1 == varied ]]; then
        sample "${compile[@]}" -c >"$file.new"
    else
        sample "${compile[@]}" -E >"$file.once"
        [[ -s $file.once ]] || return
        : >"$file.new"
        while (($(stat -c %s "$file.new") < 500000000)); do
            cat "$file.once" >>"$file.new"
        done
        rm "$file.once"
    fi
    mv "$file.new" "$file"
}

# make_stacks sorted|shuffled: stacks-ORDER.folded, a million stacks from a seed.
make_stacks() {
    local file=stacks-$1.folded
    [[ -e $file ]] && return
    "$FG_ROOT/tests/bench/gen_folded.py" --order "$1" 1000000 >"$file.new"
    mv "$file.new" "$file"
}
