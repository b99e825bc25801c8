# shellcheck shell=bash disable=SC2034
# For the tests of CPython's frames, with tests/workloads/callers.py: load it after jit.

# Sets PYTHONS to the list in $FG_PYTHONS; or else to $FG_PYTHON and the distribution's, which is
# stripped. PYTHON is the first.
need_pythons() {
    local python
    PYTHONS=()
    for python in ${FG_PYTHONS:-${FG_PYTHON-} /usr/bin/python3}; do
        ! "$python" -c 'import sys; sys.exit(not (3, 9) <= sys.version_info < (3, 15))' 2>/dev/null ||
            PYTHONS+=("$python")
    done
    ((${#PYTHONS[@]} > 0)) || skip "there is no Python 3.9 to 3.14; set FG_PYTHON"
    PYTHON=${PYTHONS[0]}
    cp "$WORKLOADS/callers.py" .
}

# Every call that callers.py makes of its own functions.
PYTHON_CALLS='<module>:main <module>:Shape <module>:heavy <module>:light main:repeat main:descend main:serve main:threads main:forks
    main:mixed mixed:repeat main:generated main:waits main:shares main:wait_for_ever main:step shares:heavy shares:light
    repeat:heavy repeat:light repeat:consume repeat:sort repeat:construct repeat:größe_名前_𠮷
    repeat:compress repeat:<lambda> heavy:spin light:spin spin:tiny consume:produce produce:spin
    sort:by_key by_key:tiny construct:__init__ __init__:spin größe_名前_𠮷:spin serve:step step:spin
    descend:descend descend:repeat forks:light generated:repeat <lambda>:make make:<module>
    main:cancel cancel:pass_on main:pass_on main:clean_up pass_on:clean_up clean_up:repeat waits:nap waits:doze'

# assert_python_calls_are_real FOLDED: no function of callers.py has a caller there that never calls
# it, and none that it generates has the other's name.
assert_python_calls_are_real() {
    CALLS=$PYTHON_CALLS awk -F ';' '
        BEGIN { for (at = split(ENVIRON["CALLS"], calls, " "); at > 0; at--) real[calls[at]] }
        /^# / { next }
        /first.py;py::light|other.py;py::heavy/ { print "a stale name: " $0; wrong = 1 }
        {
            caller = ""
            for (at = 2; at <= NF; at++) {
                if ($at !~ /^py::.*(callers|first|other)\.py/) continue
                split($at, parts, ":")
                callee = parts[3]
                sub(/.*\./, "", callee)
                if (caller != "" && !((caller ":" callee) in real)) {
                    print caller " never calls " callee ": " $0
                    wrong = 1
                }
                caller = callee
            }
        }
        END { exit wrong }' "$1" >&2
}

# python_stack FUNCTION...: a pattern for those functions of callers.py, each called by the last.
python_stack() {
    printf ';py::%s:[^;]*callers\\.py' "$@"
}
