#!/usr/bin/env bats
# pprof profiles: read by fg-fold, and written by fg-pprof.

load common

# encode RECORD...: a profile, from the text form of its records.
encode() {
    printf '%s\n' "$@" | protoc-c --encode=pprof.Profile -I "$FG_ROOT/src/format/pprof" profile.proto
}

decode() {
    gzip -d | protoc-c --decode=pprof.Profile -I "$FG_ROOT/src/format/pprof" profile.proto
}

TABLES='types {name_text: 1 unit_text: 2} types {name_text: 3 unit_text: 4}
    period_type {name_text: 3 unit_text: 4} period: 10101010
    start: 1772366400000000000 duration: 2500000000
    mappings {id: 1 file_text: 7}
    functions {id: 1 name_text: 5 file_text: 8} functions {id: 900 name_text: 6 file_text: 8}
    locations {id: 1 lines {function_id: 900 number: 3} lines {function_id: 1 number: 9}}
    locations {id: 70000000000 mapping_id: 1 address: 4096}
    texts: ["", "samples", "count", "cpu", "nanoseconds", "main.(*Kiln).Fire", "dip;glaze",
            "/lib/libc.so.6", "/src/kiln.go"]'
SAMPLES='samples {location_ids: [70000000000, 1] values: [2, 20]} samples {values: [1, 10]}'

# A sample of Go's may have no stack, and its pprof lists no row for that.
named() {
    grep -v '^\[unknown\] ' | sort
}

# flat TOP-OPTION...: each function's own weight according to Go's pprof.
flat() {
    go tool pprof -top -nodefraction=0 -symbolize=none "$@" |
        awk 'seen && $1 != 0 { weight = $1; sub(/[a-zA-Z]+$/, "", weight); sub(/ \((partial-)?inline\)$/, "")
                               $1 = $2 = $3 = $4 = $5 = ""; sub(/^ +/, ""); print $0, weight }
             /flat%/ { seen = 1 }' | named
}

leaves() {
    awk '!/^# / { weight = $NF; sub(/ [^ ]*$/, ""); sub(/.*;/, ""); sum[$0] += weight }
         END { for (name in sum) printf "%s %.0f\n", name, sum[name] }' | named
}

assert_round_trip() {
    printf '%b\n' "$@" | fg-fold >in.folded
    fg-pprof -q in.folded >out.pb.gz
    fg-fold out.pb.gz | diff -a in.folded -
}

@test "a pprof profile gives its stacks and facts, gzipped or not" {
    encode "$TABLES" "$SAMPLES" >plain
    run -0 --separate-stderr fg-fold plain
    assert_equal "$output" "# fg v=1 mode=cpu event=cpu unit=ns total=30 samples=3 rate=99 duration=2.5 start=2026-03-01T12:00:00.000Z 0
[unknown] 10
main.(*Kiln).Fire;dip:glaze;[libc.so.6] 20"
    assert_equal "$(gzip <plain | fg-fold -q)" "$output"
    assert_contains "$(fg-fold -q --all --addrs plain)" "Fire;dip:glaze_[i];[libc.so.6 <1000>] 20"
}

@test "the sample type is the one asked for, else the profile's default" {
    encode "$TABLES" "$SAMPLES" >last
    encode "$TABLES" "$SAMPLES" 'default_type_text: 1' >first
    assert_contains "$(fg-fold -q first)" "mode=cpu event=cpu unit=samples total=3 samples=3 rate=99"
    assert_equal "$(fg-fold -q --sample-type samples last)" "$(fg-fold -q first)"
    assert_equal "$(fg-fold -q --sample-type 1 first)" "$(fg-fold -q last)"
    run -2 fg-fold --sample-type heap last
    assert_equal "$output" "fg-fold: last: no sample type 'heap'; --sample-type can be samples, cpu"
}

@test "a bad pprof record is an error with its position" {
    while IFS='|' read -r record cause; do
        encode "$TABLES" "$record" >bad
        run -2 fg-fold bad
        [[ $output =~ ^fg-fold:\ bad:\ byte\ [0-9]+:\ .*$cause ]] || fail "$output"
    done <<'END'
samples {location_ids: 5 values: [1, 1]}|no location 5
samples {location_ids: 1 values: 1}|has 1 values
samples {location_ids: 1 values: [1, -1]}|negative
functions {id: 2 name_text: 9}|string 9
functions {id: 1}|second function
locations {id: 2 lines {function_id: 3}} samples {location_ids: 2 values: [1, 1]}|no function 3
END
}

@test "a pprof file cut anywhere is refused" {
    echo 'a;b 1' | fg-pprof -q >whole.gz
    gzip -dc whole.gz >whole
    for ((size = 8; size < $(wc -c <whole); size += 5)); do
        head -c "$size" whole >short
        run -2 fg-fold short
        [[ $output =~ byte\ [0-9]+:.*cut\ short ]] || fail "$size: $output"
    done
    head -c -4 whole.gz >short
    run -2 fg-fold short
    assert_contains "$output" "byte $(wc -c <whole): the file is cut short"
}

@test "a small pprof file cannot expand without bound" {
    encode "$TABLES" "locations {id: 2 $(printf 'lines {function_id: 1} %.0s' {1..5000})}" \
        "$(printf 'samples {location_ids: 2 values: [1, 1]} %.0s' {1..2000})" >swollen
    run -2 fg-fold swollen
    assert_contains "$output" "128 times the profile's own size"
}

# go_profile TYPES STACK...: the functions are main.f1 to main.f4, runtime.main (5) and any in
# $MORE. A stack is its root, and its depth with calls of main.f1 above that. Location 6 is main.f1
# inlined into main.f2.
go_profile() {
    local records=('texts: ["", "count", "k.go", "main.f1", "main.f2", "main.f3", "main.f4", "runtime.main"]')
    local text=8 type stack id values=
    for type in $1; do
        records+=("texts: \"$type\" types {name_text: $((text++)) unit_text: 1}")
        values+=' values: 1'
    done
    [[ -z ${MORE-} ]] || records+=("texts: \"$MORE\" functions {id: 6 name_text: $text}")
    for id in 1 2 3 4 5; do
        records+=("functions {id: $id name_text: $((id + 2)) file_text: ${FILE_TEXT-2}}"
            "locations {id: $id lines {function_id: $id}}")
    done
    records+=('locations {id: 6 lines {function_id: 1} lines {function_id: 2}}')
    for stack in "${@:2}"; do
        records+=("samples {location_ids: [$(seq 2 "${stack#*:}" | sed 's/.*/1,/') ${stack%:*}] $values}")
    done
    encode "${records[@]}"
}

# The root and the depth of each stack that is marked.
marked() {
    go_profile "$@" | fg-fold -q --plain >out || return
    awk -F ';' '$1 == "[truncated]" { sub(/ .*/, "", $2); printf "%s:%d ", $2, NF - 1 }' out
}

@test "a stack at the limit of Go's runtime is truncated, and no other" {
    heap='alloc_objects alloc_space inuse_objects inuse_space'
    assert_equal "$(marked 'samples cpu' 2:32 3:63 4:64 5:64)" 'main.f4:64 '
    for types in goroutine 'contentions delay' "$heap"; do
        assert_equal "$(marked "$types" 2:31 3:32 5:32)" 'main.f3:32 '
        assert_equal "$(marked "$types" 2:32 3:33 4:128)" 'main.f4:128 '
    done
    # The outermost location is completed after the cut.
    assert_equal "$(marked goroutine 6:32)" 'main.f2:33 '
    assert_equal "$(MORE=internal/runtime/maps.grow marked goroutine 2:32)" ''
    # A function that starts a shallow stack starts goroutines, but may be called too.
    assert_equal "$(marked goroutine 1:5 1:32 2:5 2:32)" 'main.f1:32 '
    # A heap profile hides the runtime's innermost frames.
    assert_equal "$(marked "$heap" 1:29 2:29)" 'main.f1:29 '
    assert_equal "$(marked "$heap" 1:5 1:29)$(marked goroutine 1:29)" ''
}

@test "the stacks of other profilers are not held to Go's limits" {
    assert_equal "$(marked 'samples cpu' 2:64)" 'main.f2:64 '
    assert_equal "$(marked 'samples cpu' 2:64 3:65)" ''
    assert_equal "$(marked samples 2:64)" ''
    assert_equal "$(MORE=runtime.goexit marked 'samples cpu' 2:64)" ''
    assert_equal "$(FILE_TEXT=0 marked 'samples cpu' 2:64)" ''
}

@test "Go's own profiles agree with go tool pprof, before and after fg-pprof" {
    need go
    build_workload pprof/main.go profiled
    ./profiled
    while read -r name unit go_unit type; do
        fg-fold ${type:+--sample-type "$type"} "$name.pb.gz" >folded
        assert_equal "$(fact folded unit)" "$unit"
        expected=$(flat "-unit=$go_unit" ${type:+"-sample_index=$type"} "$name.pb.gz")
        assert_equal "$(leaves <folded)" "$expected"
        fg-pprof folded >ours.pb.gz
        assert_equal "$(flat "-unit=$go_unit" ours.pb.gz)" "$expected"
        fg-fold ours.pb.gz | diff folded -
    done <<'END'
cpu ns ns
heap bytes B
allocs bytes B
heap objects count alloc_objects
block ns ns
END
    assert_contains "$(fg-fold --all cpu.pb.gz)" "main.main;main.burn;main.mix_[i]"
    fg-fold heap.pb.gz >folded
    assert_equal "$(fact folded event) $(fact folded samples)" "inuse_space "
}

@test "the corpus's pprof profile agrees with go tool pprof" {
    need_corpus
    need go
    profile=$FG_CORPUS/pprof/go-simple.pb.gz
    assert_equal "$(fg-fold "$profile" | leaves)" "$(flat -unit=ns "$profile")"
}

@test "go tool pprof sees the types, period, start and duration, and can merge" {
    need go
    printf '%s\n' '# fg v=1 mode=cpu unit=samples rate=100 duration=30 lost=1 start=2026-03-01T12:00:00.000Z 0' \
        'main;std::vector<int>::at 3' | fg-pprof -o cpu.pprof
    gzip -t <cpu.pprof
    run -0 env TZ=UTC go tool pprof -raw cpu.pprof
    for part in 'PeriodType: cpu nanoseconds' 'Period: 10000000' 'Time: 2026-03-01 12:00:00' \
        'Duration: 30s' 'samples/count cpu/nanoseconds' '3   30000000:' 'std::vector<int>::at'; do
        assert_contains "$output" "$part"
    done
    go tool pprof -proto cpu.pprof cpu.pprof | fg-fold >both
    assert_equal "$(fact both unit) $(total both) $(fact both duration) $(fact both lost)" "samples 6 60 "
}

@test "folding the output of fg-pprof returns its input" {
    assert_round_trip 'f(int);Ljava/A;_ZN1a1bEv;[stitched];a->b 3' 'caf\xe9;caf\\xe9;a\0b;;z 1'
    assert_round_trip '# fg v=1 mode=cpu event=cpu-clock unit=samples samples=4 rate=99 lost=2 command=a%20b odd=1 partial=1 0' 'a;b 5'
    assert_round_trip '# fg v=1 mode=off-cpu unit=us duration=0.0001 0' 'a;b 1.125' 'a 7'
    assert_round_trip '# fg v=1 mode=wall unit=us 0' 'a 9223372036854775807'
    assert_round_trip '# fg v=1 mode=cpu unit=samples rate=1 0' 'a 9223372036854775807'
}

# places FILE: the function, file and line of each location, as Go's pprof reads them.
places() {
    go tool pprof -raw -symbolize=none "$1" |
        sed -nE 's/^ +[0-9]+: 0x0 M=1 (.*) s=0.*/\1/p' | sed -E 's/(:[0-9]+):[0-9]+$/\1/'
}

# A frame, and then its function, file and line.
FRAMES='glaze:kiln.c:41|glaze kiln.c:41
vfs_read:read_write.c:476_[k]|vfs_read_[k] read_write.c:476
dip:kiln.h:7_[i]|dip_[i] kiln.h:7
std::vector<int>::at:vector:1123|std::vector<int>::at vector:1123
Pot::operator<:pot.cc:9|Pot::operator< pot.cc:9
name[abi:cxx11]:pot.cc:9|name[abi:cxx11] pot.cc:9
<[u8: 4] as Pot>::spin:lib.rs:3|<[u8: 4] as Pot>::spin lib.rs:3
type:.eq.main.Pot:<autogenerated>:1|type:.eq.main.Pot <autogenerated>:1
-[Pot dip:glaze:]:Pot.m:12|-[Pot dip:glaze:] Pot.m:12
[libz.so.1]:inflate.c:80|[libz.so.1] inflate.c:80
java.lang.Thread.run:Thread.java:840_[j]|java.lang.Thread.run_[j] Thread.java:840
com.acme.Oven.heat:41|com.acme.Oven.heat :41
spin:/srv/my pots/pot.js:10|spin /srv/my pots/pot.js:10
spin:http://host:8080/pot.js:1:5120|spin http://host:8080/pot.js:1
read:node:fs:700|read node:fs:700
spin:C:\srv\pot.js:10|spin C:\srv\pot.js:10
main.fire:kiln.go|main.fire kiln.go:0
trim:kiln.c:?|trim kiln.c:0
trim:kiln.c:0|trim kiln.c:0
(anonymous):/srv/pot.js:10_[j]|(anonymous):/srv/pot.js:10_[j] /srv/pot.js:10'

# These only look as if they had a place.
NAMES='kworker/0:1
app:reader:1
pot.js:spin:12
pot.rb:Pot.spin:12
db.acme.com:5432
kworker/u4:2-events
http-10.0.0.1:8080
:4100
2026-03-01T12:00:00
Pot::spin
Pot::Wheel#spin - pot.rb:12
inflate:libz.so.1
JS:*spin /srv/pot.js:10:3
JS:^read node:fs:700:1
py::spin:/srv/pot.py
pot.py:spin:10'

@test "a frame's file and line go in pprof's fields for them" {
    need go
    while IFS='|' read -r frame expected; do
        printf '%s 1\n' "$frame" | fg-pprof -q -o out.pb.gz
        assert_equal "$(places out.pb.gz)" "$expected"
    done <<<"$FRAMES"
}

@test "a name with colons of its own stays whole" {
    need go
    awk '{ print $0, 1 }' <<<"$NAMES" | fg-pprof -q -o out.pb.gz
    assert_equal "$(places out.pb.gz | sort)" "$(awk '{ print $0, ":0" }' <<<"$NAMES" | sort)"
}

@test "names with places come back unchanged, with or without --srcline" {
    printf '%s\n' "$FRAMES" "$NAMES" f:a.c:007 f:a.c:1:a.c:1 'f_[k]:a.c:1' f:a.c:4294967296 \
        $'f:caf\xe9.c:1' $'f:caf\xe9.c:2' glaze glaze:kiln.c glaze:kiln.c:42 '_[k]' : |
        LC_ALL=C sed 's/|.*//; s/.*/main;& 1/' | fg-fold -q >in.folded
    fg-pprof -q -o out.pb.gz in.folded
    fg-fold out.pb.gz | diff -a in.folded -
    fg-fold -q --srcline out.pb.gz | diff -a in.folded -
}

@test "go tool pprof adds up a function's lines, and lists its source" {
    need go
    printf '%s\n' 'void glaze(void) {' '    dip();' '    drip();' '}' >kiln.c
    printf '%s\n' '# fg v=1 unit=samples 0' 'main:main.c:9;glaze:kiln.c:2 30' \
        'main:main.c:9;glaze:kiln.c:3 12' | fg-fold >in.folded
    fg-pprof -q -o out.pb.gz in.folded
    assert_equal "$(flat out.pb.gz)" "glaze 42"
    run -0 go tool pprof -list glaze out.pb.gz
    [[ $output =~ 30\ +30\ +2:\ +dip.*12\ +12\ +3:\ +drip ]] || fail "$output"
    go tool pprof -proto out.pb.gz | fg-fold | diff in.folded -
}

@test "--srcline shows the files and lines that another profiler's file has" {
    encode "$TABLES" "$SAMPLES" 'functions {id: 2 name_text: 3}' \
        'locations {id: 2 lines {function_id: 2 number: 5} lines {function_id: 1}}' \
        'samples {location_ids: 2 values: [1, 7]}' >theirs
    run -0 fg-fold -q --srcline theirs
    assert_contains "$output" "main.(*Kiln).Fire:kiln.go:9;dip:glaze:kiln.go:3;[libc.so.6] 20"
    assert_contains "$output" "main.(*Kiln).Fire:kiln.go;cpu:5 7"
}

@test "another profiler's functions, merged with ours, show their lines only when asked" {
    need go
    encode "$TABLES" 'functions {id: 2 name_text: 5 symbol_text: 5 file_text: 8}' \
        'locations {id: 2 lines {function_id: 2 number: 5}}' \
        'samples {location_ids: 2 values: [1, 10]}' >theirs
    printf '%s\n' '# fg v=1 mode=cpu unit=samples rate=99 0' 'glaze:kiln.c:2 3' | fg-pprof -q -o ours
    go tool pprof -proto -symbolize=none ours theirs >both
    assert_equal "$(fg-fold -q both | sed 1d)" $'glaze:kiln.c:2 3\nmain.(*Kiln).Fire 1'
    assert_contains "$(fg-fold -q --srcline both)" 'main.(*Kiln).Fire:kiln.go:5 1'
}

@test "functions and locations are numbered from 1 in order, as Parca requires" {
    printf '%s\n' 'a:a.c:1;b:a.c:5 1' 'a:a.c:2;b:a.c:5;c 1' | fg-pprof -q | decode >text
    assert_equal "$(grep -A1 '^functions' text | awk '/id:/ { printf $2 }')" 123
    assert_equal "$(grep -A1 '^locations' text | awk '/id:/ { printf $2 }')" 1234
}

@test "a sample type has only what Pyroscope and Parca take, and the event comes back" {
    while read -r event unit type; do
        assert_round_trip "# fg v=1 event=$event unit=$unit 0" 'a 1'
        assert_contains "$(decode <out.pb.gz)" "texts: \"$type\""
        fg-fold --sample-type "$event" out.pb.gz | diff in.folded -
    done <<'END'
page-faults events page_faults
sched:sched_switch events sched_sched_switch
9p:9p_client_req events _9p_9p_client_req
cpu/event.a/u events cpu_event_a_u
jdk.Alloc-Size bytes jdk_Alloc_Size
lock-wait ns lock_wait
END
}

@test "samples with no rate have a period of one sample, since Parca multiplies by it" {
    need go
    assert_round_trip '# fg v=1 mode=cpu unit=samples 0' 'a 3'
    assert_contains "$(go tool pprof -raw out.pb.gz)" $'PeriodType: samples count\nPeriod: 1\n'
}

start_of() {
    decode | sed -n 's/^start: \(.*\)000000000$/\1/p'
}

@test "a profile with no start is dated by its oldest file, and the same at every run" {
    unset SOURCE_DATE_EPOCH
    echo 'a 1' | tee old >new
    touch -d @1772366400 old
    run -0 fg-pprof -o out new old
    assert_contains "$output" "dated by the input's modification time: 2026-03-01T12:00:00.000Z"
    assert_equal "$(start_of <out) $(fg-pprof -q <old | start_of)" "1772366400 1772366400"
    fg-pprof -q new old | cmp out -
}

@test "a piped profile with no start is dated now, or by SOURCE_DATE_EPOCH" {
    unset SOURCE_DATE_EPOCH
    before=$(date +%s)
    start=$(echo 'a 1' | fg-pprof -q | start_of)
    assert_between "$start" "$before" "$(date +%s)"
    assert_equal "$(SOURCE_DATE_EPOCH=1700000000 fg-pprof -q <<<'a 1' | start_of)" 1700000000
    assert_equal "$(SOURCE_DATE_EPOCH=0 fg-pprof -q <<<'a 1' | start_of)" ""
    assert_equal "$(SOURCE_DATE_EPOCH=1700000000 fg-pprof -q \
        <<<$'# fg v=1 start=2026-03-01T12:00:00.000Z 0\na 1' | start_of)" 1772366400
    run -2 env SOURCE_DATE_EPOCH=noon fg-pprof -o out <<<'a 1'
    assert_contains "$output" "SOURCE_DATE_EPOCH: 'noon'"
}

@test "a date that fg-pprof supplied never becomes a start" {
    need go
    assert_round_trip '# fg v=1 mode=cpu unit=samples rate=99 0' 'a 1'
    refute_contains "$(fg-fold --sample-type cpu out.pb.gz)" start=
    refute_contains "$(go tool pprof -proto out.pb.gz out.pb.gz | fg-fold)" start=
}

@test "what pprof cannot hold is refused, and leaves no file" {
    run -2 fg-pprof -o out <<<'a 1 2'
    assert_contains "$output" "differential"
    run -2 fg-pprof -o out <<<'a 9223372036854775808'
    assert_contains "$output" "2^63-1"
    run -2 fg-pprof -o out <<<'a 1.5'
    assert_contains "$output" "--round"
    run -2 fg-pprof -o out <<<$'# fg v=1 unit=us 0\na 1.5\nb 0.0001'
    assert_contains "$output" "fractions of a nanosecond"
    run -2 fg-pprof -o out <<<'a 0.1'
    assert_contains "$output" "rounds to 0"
    refute_contains "$output" "--round"
    run -2 fg-pprof -o out.zst <<<'a 1'
    assert_contains "$output" "always gzipped"
    assert_equal "$(find . -name '*out*')" ""
}

@test "--round keeps the total" {
    seq -f 'f%g 0.4' 10 | fg-pprof -q --round | fg-fold >rounded
    assert_equal "$(total rounded)" 4
}

@test "fg-pprof writes nothing binary to a terminal" {
    need script
    echo 'a 1' >folded
    run -2 timeout 120 script -qec 'fg-pprof folded' /dev/null
    assert_contains "$output" "not for a terminal"
}

# bats test_tags=plain
@test "a build without protoc-c names it" {
    run -2 env MAKEFLAGS= make -s -C "$FG_ROOT" BUILD="$PWD/build" PROTOC_C=absent-protoc-c \
        "$PWD/build/generated/profile.pb-c.h"
    assert_contains "$output" "install protobuf-c-compiler"
}
