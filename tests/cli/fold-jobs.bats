#!/usr/bin/env bats
# fg-fold on several threads gives the output, the messages and the status that it gives on one.

load common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    LC_ALL=C awk -f "$FG_ROOT/tests/workloads/gen_samples.awk" >perf.txt
    LC_ALL=C awk -v own=1 -f "$FG_ROOT/tests/workloads/gen_samples.awk" >own.txt
}

setup() {
    begin_test
    ln -s "$BATS_FILE_TMPDIR"/*.txt .
}

# agree ARGUMENT...: leaves the one result in `folded` and `messages`, which ends with the status.
agree() {
    local status=0
    fg-fold -j 1 "$@" >folded 2>messages || status=$?
    echo "status $status" >>messages
    status=0
    fg-fold -j 3 "$@" >folded3 2>messages3 || status=$?
    echo "status $status" >>messages3
    diff messages messages3
    cmp folded folded3
}

# insert TEXT PERCENT FILE: prints the file with the text after a sample that far into it.
insert() {
    TEXT=$1 awk -v at=$(($2 * 140)) '1; $0 == "" && ++samples == at { print ENVIRON["TEXT"] }' "$3"
}

# work COMMAND...: prints how many threads read at an offset, and how many MB they read so.
work() {
    ASAN_OPTIONS=detect_leaks=0 strace -ff -qq -s 0 -e trace=pread64 -o trace "$@" >/dev/null 2>&1
    awk '$NF > 4096 { threads += !seen[FILENAME]++; bytes += $NF }
         END { printf "%d %.0f\n", threads, bytes / 1e6 }' trace.*
    rm trace.*
}

# bats test_tags=plain
@test "each thread reads its share, once" {
    need strace taskset
    strace -o /dev/null true || skip "strace may not trace here"
    sed 's/$/\r/' own.txt >crlf
    local file
    for file in perf.txt own.txt crlf; do
        read -r threads megabytes <<<"$(work fg-fold -j 3 "$file")"
        assert_equal "$threads" 3
        assert_between "$megabytes" 12 15
    done
    assert_equal "$(work fg-fold -j 1 own.txt | cut -d ' ' -f 2)" 0

    first_cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
    assert_equal "$(work taskset -c "$first_cpu" fg-fold own.txt | cut -d ' ' -f 2)" 0
    (($(nproc) == 1)) || assert_between "$(work fg-fold own.txt | cut -d ' ' -f 1)" 2 3
}

@test "stacks, facts and tallies are those of one thread" {
    agree perf.txt
    assert_equal "$(fact folded samples)" 13856
    assert_contains "$(<messages)" "dropped 144 page-faults samples"
    assert_contains "$(<messages)" "perf lost 67500 records"
    assert_contains "$(<messages)" "of frames have no symbol"
    agree own.txt
    assert_equal "$(fact folded samples) $(fact folded lost) $(fact folded duration)" "14000 90 141"
}

# bats test_tags=plain
@test "the results are those of one thread under each option, and with several files" {
    agree --tid --all --addrs --label-files own.txt own.txt
    agree --event-filter page-faults --weight=samples --no-comm perf.txt
    assert_equal "$(fact folded total)" 144
    agree --flamechart --from 60 own.txt
}

@test "standard input is read from where it stands" {
    { read -r _ && fg-fold -q -j 3; } <own.txt >folded3
    tail -n +2 own.txt | fg-fold -q | cmp - folded3
}

# bats test_tags=plain
@test "a bad line is reported by its number, in any share or after them" {
    local percent
    for percent in 10 50 80 100; do
        insert '!!! not a sample, nor any part of one' "$percent" own.txt >bad
        agree --strict bad
        assert_contains "$(<messages)" "bad:$(grep -n '^!!!' bad | cut -d : -f 1): neither"
    done
    insert '!!! not a sample, nor any part of one' 50 own.txt >bad
    agree bad
    assert_equal "$(fact folded samples)" 14000
}

@test "a warning within a share is passed on" {
    insert $'Warning:\nProcessed 900 events and lost 2 chunks!\n' 50 perf.txt >warned
    agree warned
    assert_contains "$(<messages)" "perf warned: Processed 900 events"
}

# bats test_tags=plain
@test "a recording that follows another is read by its own header" {
    insert '# fg-record v=1 mode=cpu event=cpu-clock unit=samples rate=99 lines=1' 20 own.txt |
        awk '1; /fire_2\+/ { print "  fire.c:2" }' >second
    agree second
    grep -q 'fire_2:fire.c:2' folded
    insert '# fg-record v=1 mode=wall event=cpu-clock unit=us' 50 own.txt >unlike
    agree unlike
    assert_contains "$(<messages)" "status 2"
}

@test "a total that passes the limit only once shares are added is refused at its line" {
    awk '/cpu-clock:$/ && ++samples % 6000 == 0 { $5 = "9223372036854775808" } 1' own.txt >heavy
    agree heavy
    assert_contains "$(<messages)" "the total passes the limit"
}

@test "a file that is cut short is marked partial" {
    head -c 13000000 own.txt >short
    agree short
    assert_equal "$(fact folded partial)" 1
}
