#!/usr/bin/env bats
# What fg-record -i makes of call chains. Each is what the kernel would give for that stack of
# tests/workloads/chains_x86_64.c, or for a frame pointer that holds something else.

load common
load perf-data

# chain ADDRESSES STACK
chain() {
    gives "app;$2 1" <<<"event(); start(); sample($1)"
}

@test "a chain through functions with frames is whole at a root, and truncated short of one" {
    chain '*calls("root", "top", "outer", "inner")' 'root;top;outer;inner'
    chain '*calls("top", "outer", "inner")' '[truncated];top;outer;inner'
    assert_contains "$(<summary)" "perf's call chain ends there"
}

@test "the caller of a leaf with no frame is put back, at its call" {
    chain 'at("tiny"), *calls("root", "outer", "inner")[1:]' 'root;outer;inner;tiny'
    grep -q ' inner+0x9 ' samples
}

@test "the caller is put back in a prologue and after an epilogue" {
    local place
    for place in push mov ret; do
        chain "at('inner', '$place'), after('root', 'outer')" 'root;outer;inner'
    done
}

@test "a caller that has two ways to the leaf is put back at neither" {
    chain 'at("tiny"), after("root", "twice")' 'root;twice;tiny'
    grep -qE ' twice(\+0x0)? ' samples
    chain 'at("tiny"), after("root", "relayed")' 'root;relayed;tiny'
    grep -qE ' relayed(\+0x0)? ' samples
}

@test "a gap marks where a function with no frame may have been skipped" {
    chain 'at("tiny"), after("root", "mixed")' 'root;mixed;[truncated];tiny'
    assert_contains "$(<summary)" 'have [truncated] further in'
}

@test "no caller is put back behind a pointer or a tail call" {
    chain 'at("tiny"), after("top", "*"), after("root", "top")' 'root;top;[truncated];tiny'
    chain 'at("tiny"), after("root", "jumper")' 'root;[truncated];tiny'
}

@test "the caller of a PLT stub is put back" {
    chain 'target("importer"), after("root", "importer")' 'root;importer;[truncated];getpid@plt'
}

@test "the function that a signal interrupted is put back" {
    chain 'at("handler", "nop"), at("restorer"), *calls("root", "outer", "inner")[1:]' \
        'root;outer;inner;[truncated];restorer;handler'
}

@test "a chain ends before an address that is not mapped, or that follows no call" {
    chain '*calls("outer", "inner"), 0x1234, after("root", "outer")' '[truncated];outer;inner'
    chain '*calls("outer", "inner"), at("top", "call"), after("root", "top")' '[truncated];outer;inner'
}

@test "a chain ends at a function that has put the frame pointer to another use" {
    chain '*calls("spiller", "inner"), *calls("root", "top", "outer")[1:]' '[truncated];spiller;inner'
}

@test "a return address that no frame record can have held is one from an earlier call" {
    chain 'at("tiny"), after("mixed", "plain"), after("root", "mixed")' '[truncated];tiny'
    chain 'at("tiny"), after("plain", "*")' '[truncated];tiny'
}

@test "Go's callers are put back until the frame pointer is set, and once it is restored" {
    need go
    cat >main.go <<'END'
package main

//go:noinline
func leaf(n int) int { return n + 1 }

//go:noinline
func inner(n int) int { return leaf(n) + 1 }

//go:noinline
func outer(n int) int { return inner(n) + 1 }

func main() { outer(1) }
END
    go build -ldflags=-B=0x0123456789abcdef -o program main.go
    gives 'app;[truncated];main.main;main.outer;main.inner 5' \
        'app;[truncated];main.main;main.outer;main.inner;main.leaf 1' <<'END'
event(); start("program")
outer, main = after("main.outer", "main.inner"), after("main.main", "main.outer")
sets, restores = r"(lea .*\(%rsp\)|mov +%rsp),%rbp", r"mov .*\(%rsp\),%rbp|pop +%rbp"
sample(at("main.inner"), main)
sample(at("main.inner", sets), main)
sample(at("main.inner", sets, 1), outer, main)
sample(at("main.inner", restores), outer, main)
sample(at("main.inner", restores, 1), main)
sample(at("main.leaf"), outer, main)
END
}

@test "a chain is taken as it is where the file is missing" {
    write <<<'event(); start(); sample(at("tiny"), at("top", "call"), after("root", "top"))'
    rm chains
    read_recording
    assert_stacks 'app;[truncated];[chains];[chains];[chains] 1'
    assert_contains "$(<summary)" 'no file here has its build id'
}

@test "a gap marks where a chain leaves a file that is missing" {
    write <<'END'
event(); start(); mmap(0x7f0000000000, 4096, 0, "/gone/libkiln.so", bytes(range(20)))
sample(0x7f0000000010, 0x7f0000000020, after("root", "top"))
END
    read_recording
    assert_stacks 'app;root;[truncated];[libkiln.so];[libkiln.so] 1'
}

@test "last branch records are the callers, with no frame pointers" {
    gives 'app;root;plain;tiny 1' <<'END'
event(fields=CALLCHAIN | BRANCHES); start()
sample(at("tiny"), branches=[(at("plain", "<tiny>"), at("tiny")), (at("root", "<plain>"), at("plain"))])
END
}

@test "a copy of the stack is unwound, unless it is another processor's" {
    local script='event(fields=REGISTERS | STACK); start()
sample(at("tiny"), stack=[after("plain", "tiny"), 0, after("root", "plain")])'
    gives 'app;root;plain;tiny 1' <<<"$script"
    gives 'app;[truncated];tiny 1' <<<"$script; machine(processor='aarch64')"
    assert_contains "$(<summary)" 'another kind of processor'
}

@test "a sample with no callers is truncated" {
    gives 'app;[truncated];inner 1' <<<'event(fields=0); start(); sample(at("inner", "nop"))'
    assert_contains "$(<summary)" 'perf recorded no callers'
}

@test "a deferred chain serves each sample of its own thread that has its cookie" {
    gives 'app;root;outer;inner 2' 'app;root;top 1' 'app;[truncated] 1' <<'END'
def deferred(cookie, user, pid=PID):
    change(22, words(cookie, len(user), *user), pid=pid)

event(); start(); start(pid=PID + 1)
for pid, cookie in (PID, 7), (PID + 1, 7), (PID, 7), (PID, 8):
    sample(chain=[DEFERRED, cookie], pid=pid, mode=KERNEL)
    end_round()
deferred(7, calls("root", "top"), PID + 1)
end_round(); end_round()
deferred(7, calls("root", "outer", "inner"))
END
}
