# shellcheck shell=bash
# For the tests of Go: load it after record. FG_GO names another toolchain's `go`.

GO=${FG_GO:-go}

# compile_go_package OUTPUT SOURCE GO FLAG...: the source is in a folder that has C files too.
compile_go_package() {
    (cd "${2%/*}" && GO111MODULE=off CGO_ENABLED=1 CC=gcc "$3" build -o "$1" "${@:4}" .)
}

compile_go_file() {
    CGO_ENABLED=1 CC=gcc "$3" build -o "$1" "${@:4}" "$2"
}

# Builds the programs in the file's folder. The timer source needs one that is linked dynamically.
build_go_workloads() {
    need fg-record "$GO" gcc
    cd "$BATS_FILE_TMPDIR" || return
    build_cached goroutines.go waits compile_go_file "$GO" -ldflags='-s -w'
    build_cached goroutines.go waits-pie compile_go_file "$GO" -buildmode=pie \
        -ldflags='-s -w -linkmode=external'
    build_cached handoff.go handoff compile_go_file "$GO"
    build_cached seldom.go seldom compile_go_file "$GO"
    build_cached cgo/main.go cgo compile_go_package "$GO"
}

# Newer versions start a goroutine that has arguments in a wrapper.
STARTED='runtime.goexit;(main.main.[^;]*;)?'
PARKED='runtime.gopark;goroutine: '
CALL='runtime.cgocall;runtime.asmcgocall;(runtime.asmcgocall_landingpad;)?(_cgo_[^;]*;)?'
CALLBACK='calledBack;crosscall2;runtime.cgocallback;(runtime.cgocallbackg;)+runtime.cgocallbackg1;'
CALLBACK+='_cgoexp_[^;]*;main.calledBack;'
RELAY="main._Cfunc_c_relay;${CALL}c_relay;"

# shellcheck disable=SC2034
{
    ON_CHANNEL="${STARTED}main.awaitOrder;runtime.chanrecv1;runtime.chanrecv;${PARKED}chan receive;.blocked.\$"
    ON_LOCK="${STARTED}main.awaitLock;.*;$PARKED(semacquire|sync.Mutex.Lock);.blocked.\$"
    ON_INPUT="${STARTED}main.awaitInput;os.*;${PARKED}IO wait;.blocked.\$"
    IN_SYSTEM_CALL="${STARTED}main.awaitPipe;syscall.Read;.*;.blocked.\$"
    IN_C="runtime.goexit;runtime.main;main.main;main.callC;main._Cfunc_c_work;${CALL}c_work"
    IN_NESTED_CALLBACK="runtime.main;main.main;main.relay;$RELAY$CALLBACK$RELAY${CALLBACK}main.goWork"
    IN_THREAD_OF_C="clone3?;start_thread;c_thread;${CALLBACK}main.goWork"
    IN_GROWTH="${STARTED}main.grow;(main.descend;)+runtime.morestack;runtime.newstack"
    ASLEEP_IN_C="${STARTED}main.sleepInC;main._Cfunc_c_sleep;${CALL}c_sleep;.*;.blocked.\$"
    PARKED_IN_CALLBACK="${STARTED}main.callParked;main._Cfunc_c_call_parked;runtime.cgocall;.unknown.;"
    PARKED_IN_CALLBACK+="runtime.cgocallback;.*;main.parkedInCallback;time.Sleep;${PARKED}sleep"
}

# refute_stack FOLDED PATTERN
refute_stack() {
    ! grep -E -e "$2" "$1" || fail "a stack matches: $2"
}
