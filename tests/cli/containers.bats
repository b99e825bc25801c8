#!/usr/bin/env bats
# Names for code whose file is not, or is no longer, where its path says.
# bats file_tags=accuracy
# shellcheck disable=SC2030,SC2031 # one test changes CONTAINER, for itself

load common
load record
load names

WHOLE='^kiln;_start;.*;main;fire;glaze;dip(;|$)'

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload names.c kiln -g
    build_workload names.c impostor -g -Dfire=impostor
    build_workload lodger.c liblodger.so -DLIBRARY -shared -fPIC
    build_workload lodger.c other.so -DLIBRARY -shared -fPIC -Dpace=impostor
    # shellcheck disable=SC2016 # the loader expands it
    build_workload lodger.c lodger -L. -llodger '-Wl,-rpath,$ORIGIN'
}

setup() {
    begin_test
    cp "$BATS_FILE_TMPDIR"/{kiln,impostor,lodger,*.so} .
}

teardown() {
    [[ -n ${job:-} ]] || return 0
    kill -KILL "$job"
    wait "$job" 2>/dev/null || true
}

need_namespaces() {
    "${RECORDER[@]}" unshare -Urmpf true 2>/dev/null || skip "namespaces cannot be made here"
}

be_nobody() {
    need_nobody
    RECORDER=("${AS_NOBODY[@]}")
}

attach_as_nobody() {
    ! grep -qs '[1-3]' /proc/sys/kernel/yama/ptrace_scope || skip "Yama forbids attaching"
    be_nobody
}

# The container's "box" is a file system of its own, which hides the impostors in ours.
CONTAINER=(unshare -Urmpf --kill-child sh -ec)
MOUNT_BOX='mount -t tmpfs none box; cp kiln* lodger liblodger.so box'

make_box() {
    need_namespaces
    mkdir box
    cp impostor box/kiln
    cp impostor box/kiln.debug
    cp other.so box/liblodger.so
}

start_lodger() {
    "${RECORDER[@]}" "$@" >said 3>&- &
    job=$!
    wait_until test -s said
}

# The files of a container go with its last process, so the program stays until it has been sampled.
profile_lingering() {
    rm -f samples
    profile "$@" < <(exec 3>&-; wait_until_written samples dip+; echo)
}

profile_container() {
    make_box
    move_debug_information
    profile_lingering "$@" "${CONTAINER[@]}" "$MOUNT_BOX; exec box/kiln linger"
    refute_contains "$(cat folded)" impostor
    # The share is that within the program, without the commands that make the container.
    sed -i -E '/^(# |kiln[; ])/!d' folded
    assert_hot_stack "$WHOLE"
}

attach_to_container() {
    make_box
    start_lodger "${CONTAINER[@]}" "$MOUNT_BOX; exec box/lodger"
    profile -p "$(pgrep -P "$job")" -- "${UNTIL_WRITTEN[@]}" samples lodge+
    assert_hot_stack '^lodger;_start;.*;main;lodge;pace(;|$)'
}

@test "a program launched in a container is named from the container's files" {
    need_perf
    profile_container --backend=perf
}

# bats test_tags=plain
@test "a program launched in a container is named without privilege" {
    be_nobody
    profile_container --backend=ptrace
}

@test "the timer, which stays in our pid namespace, follows a program into other mounts" {
    be_nobody
    CONTAINER=(unshare -Urm sh -ec)
    profile_container --backend=timer
}

# bats test_tags=plain
@test "a program running in a container is named from the container's files" {
    attach_to_container
}

@test "a program running in a container is named without privilege" {
    attach_as_nobody
    attach_to_container
}

@test "split DWARF is found in a container, packed or not" {
    need dwp
    make_box
    gcc -O2 -gdwarf-4 -gsplit-dwarf -o kiln "$WORKLOADS/names.c"
    dwp -e kiln -o kiln.dwp
    mkdir store
    mv ./*.dw[op] store
    local kind
    for kind in dwp dwo; do
        profile_lingering "${CONTAINER[@]}" "$MOUNT_BOX; cp store/*.$kind box; exec box/kiln linger"
        assert_stack folded "$WHOLE"
    done
}

@test "in a chroot an absolute link to a debug file stays inside" {
    need_namespaces
    need_perf
    local id
    build_workload names.c kiln -g -static
    id=$(build_id_of kiln)
    mkdir -p "jail/usr/lib/debug/.build-id/${id:0:2}"
    objcopy --only-keep-debug kiln jail/names
    strip -o jail/kiln kiln
    ln -s /names "jail/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
    profile_lingering unshare -Ur --root=jail /kiln linger
    assert_hot_stack "$WHOLE"
}

@test "a program that is removed keeps its names when the output is read late" {
    cp kiln first
    mkfifo pipe
    { wait_until test -e removed && cat >stream; } <pipe 3>&- &
    # The pipe is full, so the second program is gone before its samples can be written.
    dd if=/dev/zero bs=4096 count=1000 oflag=nonblock 2>/dev/null >pipe || true
    fg-record -q -F 999 sh -c './first; ./kiln; rm kiln; touch removed' >pipe
    wait $!
    tr -d '\0' <stream | fg-fold | grep -E '^(# |kiln)' >folded
    touch summary
    assert_hot_stack "$WHOLE"
}

replace_lodger() {
    start_lodger ./lodger
    rm lodger liblodger.so
    cp impostor lodger
    cp "$1" liblodger.so
    profile -p "$job" -- "${UNTIL_WRITTEN[@]}" samples lodge+
    refute_contains "$(cat folded)" impostor
}

@test "root reads a program and a library that have been replaced" {
    local mappings=("/proc/$$"/map_files/*)
    head -c 1 "${mappings[0]}" &>/dev/null || skip "/proc/PID/map_files needs CAP_SYS_ADMIN"
    replace_lodger other.so
    assert_hot_stack '^lodger;_start;.*;main;lodge;pace(;|$)'
}

@test "without privilege a replaced library gives whole stacks and exported names from memory" {
    attach_as_nobody
    replace_lodger other.so
    assert_hot_stack '^lodger;_start;.*;main;lodge;[[]liblodger.so@0x[0-9a-f]+[]](;|$)'
}

@test "without privilege a library that was installed again has all its names" {
    attach_as_nobody
    replace_lodger "$BATS_FILE_TMPDIR/liblodger.so"
    assert_hot_stack '^lodger;_start;.*;main;lodge;pace(;|$)'
}

# start_on_overlay COMMAND: runs it and then the lodger, in an overlay whose lower layer has the files.
start_on_overlay() {
    need_namespaces
    mkdir lower layers box
    cp lodger liblodger.so lower
    local mount='mount -t tmpfs none layers; mkdir layers/upper layers/work
        mount -t overlay -o lowerdir=lower,upperdir=layers/upper,workdir=layers/work none box'
    "${CONTAINER[@]}" "$mount" 2>/dev/null || skip "an overlay cannot be mounted here"
    start_lodger "${CONTAINER[@]}" "$mount; $1; exec box/lodger"
    lodger=$(pgrep -P "$job")
}

@test "files that an overlay has copied to its upper layer are named" {
    start_on_overlay 'touch box/lodger box/liblodger.so'
    profile -p "$lodger" -- "${UNTIL_WRITTEN[@]}" samples lodge+
    assert_hot_stack '^lodger;_start;.*;main;lodge;pace(;|$)'
}

@test "a library that is overwritten on an overlay, and so keeps its inode number, lends no name" {
    start_on_overlay true
    cat other.so >"/proc/$lodger/root$PWD/box/liblodger.so"
    profile -p "$lodger" -- "${UNTIL_WRITTEN[@]}" samples lodge+
    refute_contains "$(cat folded)" impostor
    assert_hot_stack '^lodger;_start;.*;main;lodge;[[]liblodger.so@0x[0-9a-f]+[]](;|$)'
}
