#!/usr/bin/env bats
# Each program's CPU time in a real job, against the kernel's accounting of the same run. The jobs
# run their programs under tests/workloads/cputime.c, which reads each one's clock when it has
# exited. "The rest" is all other time: cputime itself, and shells, whose forked children bear
# their name until they execute a program. truth.bash explains the ways of recording.
# shellcheck disable=SC2016,SC2154
# bats file_tags=accuracy

load ../cli/common
load ../cli/record
load truth

RATE=999

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload cputime.c cputime
    build_workload call_graph.c call_graph
}

setup() {
    need fg-record
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
    export CPUTIME_LOG=$PWD/log
}

# Prints each program's name, and its recorded and true percentages of the kernel's total. A sample
# bears its thread's name, so those of a process's later threads are placed by the process's id.
list_programs() {
    awk -v rate="$RATE" '
        FILENAME == "log" {
            program[$1] = $2
            whole = $4
            if ($2 != "bash") { truth[$2] += $3; named += $3 }
        }
        FILENAME == "stream" && /^[^#[:space:]].*:$/ {
            split($2, ids, "/")
            name = ids[1] != ids[2] && ids[1] in program ? program[ids[1]] : $1
            recorded[name in truth ? name : "the-rest"] += $(NF - 1) / rate
        }
        END {
            truth["the-rest"] = whole - named
            for (name in truth) printf "%s %.2f %.2f\n", name, 100 * recorded[name] / whole, 100 * truth[name] / whole
        }' log stream
}

# check_programs "NAME..." COMMAND...: the names are of programs that the command must have run.
check_programs() {
    local name value truth tick status=0
    "${recorder[@]}" -F "$RATE" -o stream cputime "${@:2}" >output 2>messages || fail "$(<messages)"
    cat messages
    list_programs >programs
    for name in $1; do
        grep -q "^$name " programs || fail "$name was not measured"
    done
    while read -r name value truth; do
        echo "$name: $value for $truth"
        assert_estimate part "$value" "$truth" "$(sample_count stream)" || status=1
    done <programs
    tick=$(truth_value <(call_graph 0 2>&1) tick)
    assert_sampled_in_full stream "$(awk 'END { print $4 }' log)" "$tick" && return "$status"
}

check_make() {
    need make gcc
    choose_way "$1"
    cp -r "$FG_ROOT"/{Makefile,include,labs,man,scripts,src,tools} .
    mkdir tests && cp "$FG_ROOT"/tests/*.mk tests
    check_programs "make gcc cc1 as" env -u MAKEFLAGS -u MAKELEVEL cputime make -j2 BUILD=build \
        CC='cputime gcc -wrapper cputime' AR='cputime ar' build/lib/{base,profile,analyze}.a
}

# Programs of a millisecond or a few, alone and in pipelines; subshells; and one long program.
check_script() {
    choose_way "$1"
    seq 40000 >small
    seq 1500000 >large
    cat >script <<'END'
for round in {1..600}; do
    sum=$(cputime sha256sum small)
    cputime head -n 3000 small | cputime sort -r | cputime wc -l
    name=$(echo "${sum%% *}-$round")
    cputime basename "$name"
done
cputime gzip -c large >/dev/null
END
    check_programs "sha256sum head sort wc basename gzip" bash script
}

# Each module instantiates the standard collections for a type of its own.
write_rust_program() {
    local module
    for module in {1..10}; do
        cat <<END
mod part$module {
    #[derive(Clone, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
    struct Key([u8; $module], String);
    pub fn run() {
        let mut keys: Vec<_> = std::env::args().map(|word| Key([$module; $module], word)).collect();
        keys.sort();
        let set: std::collections::HashSet<_> = keys.iter().cloned().collect();
        let map: std::collections::BTreeMap<_, _> = keys.into_iter().zip(0..).collect();
        println!("{:?} {:?}", set, map);
    }
}
END
    done
    echo "fn main() { $(printf 'part%d::run(); ' {1..10})}"
}

check_rustc() {
    need rustc gcc
    choose_way "$1"
    local toolchain
    toolchain=$(rustc --print sysroot)
    # rustup installs into a home folder, which other users may not enter.
    if ! "${as[@]}" test -x "$toolchain/bin/rustc"; then
        mkdir -p toolchain/bin
        cp "$toolchain/bin/rustc" toolchain/bin
        cp -a "$toolchain/lib" toolchain
        toolchain=$PWD/toolchain
    fi
    write_rust_program >program.rs
    printf '#!/bin/sh\nexec cputime gcc "$@"\n' >link-program
    chmod +x link-program
    check_programs "rustc gcc" "$toolchain/bin/rustc" -O -C linker=./link-program program.rs
}

teardown() {
    rm -rf "$BATS_TEST_TMPDIR/toolchain"
}

@test "perf: make -j2 of a part of this project" { check_make perf; }
@test "user: make -j2 of a part of this project" { check_make user; }

@test "perf: a shell script" { check_script perf; }
@test "user: a shell script" { check_script user; }

@test "perf: a rustc compile" { check_rustc perf; }
@test "user: a rustc compile" { check_rustc user; }
