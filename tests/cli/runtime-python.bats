#!/usr/bin/env bats
# CPython's frames, read from its memory with no flag. FG_PYTHONS lists other interpreters to try.
# shellcheck disable=SC2030,SC2031,SC2153

load common
load record
load jit
load python

setup() {
    begin_test
    need fg-record
    need_pythons
}

# until_stacks MODE PATTERN...: records callers.py, with the options in `way`, until each matches.
until_stacks() {
    local pattern
    rm -f out.stream
    "${RECORD_AS[@]}" fg-record -F 997 -o out.stream "${way[@]}" -- \
        "${PREFIX[@]}" "$PYTHON" "${FLAGS[@]}" callers.py "$1" 200 >out.text 2>out.log 3>&- &
    TARGET=$!
    for pattern in "${@:2}"; do
        wait_until has_stack out.stream "$pattern" || fail "$(<out.log)" || return
    done
    kill "$TARGET"
    wait "$TARGET" || true
    TARGET=
    fg-fold -q out.stream >out.folded
    assert_python_calls_are_real out.folded
}

all_calls() {
    local start
    start="^[^;]*;_start;.*$(python_stack '<module>' main repeat)"
    until_stacks calls "$start$(python_stack light spin tiny)" \
        "$start$(python_stack consume produce spin)" "$start$(python_stack sort by_key)" \
        "$start$(python_stack construct '(Shape.)?__init__' spin)" \
        "$start$(python_stack größe_名前_𠮷 spin)"
    # Its wrapper, _PyEval_EvalFrame, may be inlined in work that stays at the top of a stack.
    refute_stack 'py::.*_PyEval_EvalFrameDefault|py::.*_PyEval_EvalFrame.*;py::'
    refute_contains "$(<out.log)" 'not shown'
}

@test "Python: functions, generators and calls from C are whole under perf" {
    need_perf
    way=(--backend=perf)
    for PYTHON in "${PYTHONS[@]}"; do
        all_calls
    done
}

@test "Python: they are under ptrace and the timer too" {
    for source in ptrace timer; do
        way=("--backend=$source")
        for PYTHON in "${PYTHONS[@]}"; do
            all_calls
        done
    done
}

@test "Python: a coroutine is under the event loop that runs it" {
    until_stacks async "$(python_stack main);py::run:.*;py::[^;]*_run_once:.*$(python_stack serve step spin)"
}

@test "Python: threads have Python's names, and an extension's frames follow Python's" {
    until_stacks threads "^longer-than-the-kernel-keeps;.*$(python_stack repeat heavy spin)" \
        "^zipper;.*$(python_stack repeat compress);(.*;)?deflate"
}

@test "Python: a freed function's name is not given to the next at its address" {
    for PYTHON in "${PYTHONS[@]}"; do
        until_stacks generated 'py::<module>:first.py;py::heavy' 'py::<module>:other.py;py::light'
    done
}

@test "Python: the coroutines that a cancellation passes through are in their order" {
    for PYTHON in "${PYTHONS[@]}"; do
        until_stacks cancel py::light
        assert_stack out.folded "$(python_stack pass_on clean_up repeat light)"
        refute_stack 'py::pass_on.*task_step'
    done
}

@test "Python: a stack of 900 frames is whole" {
    until_stacks deep "^[^;]*;_start;.*$(python_stack main descend).*$(python_stack repeat heavy)"
    assert_equal "$(grep -m 1 '_start;.*py::heavy' out.folded | grep -o py::descend | wc -l)" 901
}

@test "Python: a forked child has its frames under every source" {
    for source in auto ptrace timer; do
        way=("--backend=$source")
        until_stacks forks "$(python_stack '<module>' main forks light spin)"
    done
}

@test "Python: waits have their frames under every source" {
    for options in --off-cpu '--wall --backend=ptrace' '--wall --backend=timer'; do
        read -ra way <<<"$options"
        until_stacks waits "$(python_stack main waits nap);.*\[blocked\]" \
            "$(python_stack main waits doze);.*\[blocked\]"
    done
}

@test "Python: a wait that began before the attach has its frames" {
    start_target "$PYTHON" callers.py wait_for_ever 300
    wait_until grep -qs futex "/proc/$TARGET/wchan"
    for source in auto ptrace; do
        record_target py::wait_for_ever --wall "--backend=$source"
        assert_stack out.folded "$(python_stack main wait_for_ever);py::(Event.)?wait:.*\[blocked\]"
    done
}

@test "Python: attached without privileges" {
    need_nobody
    need_attaching_as_nobody
    need /usr/bin/python3
    start_target "${AS_NOBODY[@]}" /usr/bin/python3 callers.py shares 300
    record_as_nobody
    record_target 'py::heavy py::light'
    assert_named "$(python_stack '<module>' main shares heavy)" "$(python_stack '<module>' main shares light)"
}

@test "Python: threads are told apart in a container" {
    need_perf
    need_container
    PREFIX=(unshare --pid --fork --kill-child)
    "${PREFIX[@]}" "$PYTHON" callers.py threads 200 >target.text 3>&- &
    local outer=$!
    wait_until grep -qs ready target.text
    record_folded -p "$outer" -- "${UNTIL_WRITTEN[@]}" out.stream 'py::heavy py::compress'
    kill -KILL "$outer"
    assert_named "^longer-than-the-kernel-keeps;.*py::heavy" "^zipper;.*py::compress"
    refute_stack '^zipper;.*py::heavy|^longer.*py::compress'
}

@test "Python: --lines gives each call's line" {
    line_of() { grep -n -m 1 -F -- "$1" callers.py | cut -d : -f 1; }
    way=(--lines)
    for PYTHON in "${PYTHONS[@]}"; do
        until_stacks calls "py::light:[^;]*:$(line_of 'spin(1000)');py::spin:[^;]*:$(line_of '= tiny(total)');py::tiny"
    done
}

@test "Python: --interpreter-frames keeps the evaluator" {
    way=(--interpreter-frames)
    until_stacks shares "_PyEval_EvalFrame[^;]*;py::<module>:.*py::heavy"
}

@test "Python: with -X perf each function is named once" {
    need_python
    FLAGS=(-X perf)
    until_stacks shares "$(python_stack '<module>' main shares heavy spin)"
}

@test "Python: memory that may not be read gives native stacks or the perf map, and one line says why" {
    need_perf
    need_python
    need setpriv
    ((EUID != 0)) || RECORD_AS=(setpriv --bounding-set=-sys_ptrace)
    local secret='import ctypes, runpy, sys; ctypes.CDLL(None).prctl(4, 0); sys.argv.pop(0)
runpy.run_path("callers.py")'
    record_folded --backend=perf "$PYTHON" -c "$secret" callers.py shares 0.3
    assert_equal "$(grep -c 'its memory may not be read' out.log)" 1
    assert_stack out.folded ';_start;.*_PyEval_EvalFrameDefault'
    refute_stack py::heavy
    record_folded --backend=perf "$PYTHON" -X perf -c "$secret" callers.py shares 0.3
    assert_stack out.folded ";_start;.*$(python_stack main shares heavy spin)"
}

@test "Python: a program that embeds it keeps its own frames" {
    local library
    library=$(/usr/bin/python3 -c 'import sysconfig as s; print(s.get_config_var("INSTSONAME"))')
    build_workload python_host.c python_host
    ./python_host "$library" -c pass || skip "the distribution's $library is not installed"
    PREFIX=(./python_host)
    PYTHON=$library
    until_stacks shares "^python_host;_start;.*;main;run_embedded[^;]*;.*$(python_stack '<module>' main shares heavy)"
}

@test "Python: a library that is loaded again, after another language's, has its frames" {
    local library other
    library=$(/usr/bin/python3 -c 'import sysconfig as s; print(s.get_config_var("INSTSONAME"))')
    need ruby
    other=$(ruby -e 'puts RbConfig::CONFIG["LIBRUBY_SO"]')
    build_workload python_host.c python_host
    OTHER_LIBRARY=$other ./python_host "$library" -c pass || skip "$library or $other is not installed"
    PREFIX=(env "OTHER_LIBRARY=$other" ./python_host)
    PYTHON=$library
    until_stacks shares "^python_host;_start;.*$(python_stack '<module>' main shares heavy)"
}

@test "Python: a version that is not known has native stacks, and one line says why" {
    "$PYTHON" - "$PYTHON" <<'END' || skip "that Python is older than 3.11, or is in a library"
import ctypes, os, sys
address = ctypes.addressof(ctypes.c_ulong.in_dll(ctypes.pythonapi, "Py_Version"))
for line in open("/proc/self/maps"):
    span, _, offset, _, _, *path = line.split()
    start, end = (int(part, 16) for part in span.split("-"))
    if start <= address < end:
        assert os.path.samefile(path[0], sys.argv[1])
        program = bytearray(open(path[0], "rb").read())
        program[address - start + int(offset, 16) + 2] = 99
        open("python", "wb").write(program)
END
    chmod +x python
    PYTHONHOME=$("$PYTHON" -c 'import sys; print(sys.base_prefix)') record_folded ./python callers.py shares 0.3
    assert_equal "$(grep -c 'this version of Python cannot be read' out.log)" 1
    assert_stack out.folded '^python;_start;.*_PyEval_EvalFrameDefault'
    refute_stack py::
}
