#!/usr/bin/env bats
# The manual agrees with the programs, and each of its examples and the README's works as it is
# printed. manual.bash says how a test finds its example; `not_run` and `stand_in` list what cannot
# run here.
# shellcheck disable=SC2016,SC2153
# bats file_tags=plain

load common
load record
load jit
load manual

# The pages whose examples another file takes out and runs.
TESTED_ELSEWHERE=(fg-diff.1)

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload split.c split
    export SPLIT=$PWD/split
}

# help_options PROGRAM: a line for each option, and one more for each letter with its long name.
help_options() {
    "$1" --help | sed -nE 's/^  (-[[:alnum:]]), (--[[:alnum:]-]+).*/\1\n\2\n\1 \2/p
                           s/^ {2,6}(--?[[:alnum:]][[:alnum:]-]*).*/\1/p' | sort -u
}

# page_options PAGE: the same, from the tags of its lists.
page_options() {
    sed 's/\\-/-/g' "$1" | awk '$1 == ".It" && $2 == "Fl" {
        letter = ""
        for (i = 2; i < NF; i++) {
            if ($i != "Fl") continue
            option = "-" $(i + 1)
            print option
            if (letter != "" && option ~ /^--/) print letter, option
            letter = option ~ /^--/ ? "" : option
        }
    }' | sort -u
}

# A short job, as ./NAME.
write_job() {
    need fg-record
    write_program "$1" "exec '$SPLIT' 0.05"
}

write_makefile() {
    need fg-record make
    printf 'all:\n\t@%s 0.05\n' "$SPLIT" >Makefile
}

write_big_cpp() {
    need fg-record g++
    printf '#include <map>\nint at(std::map<int, int> &m) { return m[1]; }\n' >big.cpp
}

record_with_perf() {
    need perf
    perf record -q -N -g -e cpu-clock -F 997 -o perf.data "$@" "$SPLIT" 0.05 ||
        skip "perf cannot record here"
}

# folded FILE STACK...
folded() {
    printf '%s\n' '# fg v=1 mode=cpu unit=samples rate=99 0' "${@:2}" | fg-fold -o "$1"
}

write_shop() {
    folded "$1" 'pool-1-thread-1;java.lang.Thread.run;com.acme.shop.Cart.add;java.util.HashMap.put 600' \
        'pool-1-thread-2;java.lang.Thread.run;com.acme.shop.Cart$$Lambda$14/0x08c0.run;grow;malloc;brk 399' \
        'main;org.tiny.Tool.run 1'
}

# A sample in each of 30 seconds, in the functions second0, second1 and so on.
write_samples() {
    awk 'BEGIN {
        print "# fg-record v=1 mode=cpu unit=samples start=2026-03-01T04:07:45.000Z time=100.0"
        for (i = 0; i < 30; i++)
            printf "kiln 1/1 %d.000000: 1 cpu-clock:\n\tffffffff81000000 clear_page+0x1 " \
                "([kernel.kallsyms])\n\t20 malloc+0x1 (/libc.so.6)\n\t10 second%d+0x1 (/kiln)\n\n",
                100 + i, i
        print "# fg-record time=130.0 lost=0 end=1" }' >"$1"
}

@test "--help and the man page give the same options and letters" {
    for path in "$FG_BUILD"/bin/fg-*; do
        program=${path##*/}
        help_options "$program" >help
        page_options "$MANUAL/$program.1" >page
        grep -qx -e '-h --help' help
        diff help page || fail "$program: < is only in --help, > only in the page"
    done
}

@test "every program's page has EXAMPLES and EXIT STATUS" {
    for source in "$FG_ROOT"/tools/*.c; do
        page=$MANUAL/$(basename "$source" .c).1
        for section in EXAMPLES "EXIT STATUS"; do
            grep -qx "\.Sh $section" "$page" || fail "$page lacks $section"
        done
    done
}

@test "every reference to a page of ours resolves, and fg-tools(7) leads to them all" {
    references() { grep -ohE '\<Xr fg-[a-z-]+ [0-9]' "$@" | awk '{ print $2 "." $3 }' | sort -u; }
    pages=$(cd "$MANUAL" && printf '%s\n' fg-* | sort)
    assert_equal "$(references "$MANUAL"/fg-*)" "$pages"
    assert_equal "$({ references "$MANUAL/fg-tools.7" && echo fg-tools.7; } | sort -u)" "$pages"
}

@test "every example has a test here, and every such test has one example" {
    local page text name names count problems=()
    for page in README.md $(cd "$MANUAL" && echo fg-*); do
        [[ " ${TESTED_ELSEWHERE[*]} " != *" $page "* ]] || continue
        mapfile -t names < <(sed -n "s/^@test \"$page: \(.*\)\" {\$/\1/p" "$BATS_TEST_FILENAME")
        mapfile -d '' texts < <(examples "$page")
        for text in "${texts[@]}"; do
            count=0
            for name in "${names[@]}"; do
                [[ $text != *"$name"* ]] || count=$((count + 1))
            done
            ((count == 1)) || problems+=("$page: $count tests for: $text")
        done
        ((${#names[@]} == ${#texts[@]})) ||
            problems+=("$page: ${#names[@]} tests for ${#texts[@]} examples")
    done
    ((${#problems[@]} == 0)) || fail "${problems[@]}"
}

@test "README.md: scripts/bootstrap demo" {
    mkdir -p scripts tests/browser
    cp "$FG_ROOT/scripts/bootstrap" scripts
    for program in apt-get sudo micromamba npm; do
        stand_in "$program" "a test installs nothing" true
    done
    stand_in make "it would run this test again" 'for last; do :; done; echo "$last" >>targets'
    run_example
    grep -qx demo targets
    grep -qx test targets
    while read -r target; do
        grep -qE "^$target:" "$FG_ROOT"/{Makefile,tests/*.mk} || fail "there is no target $target"
    done <targets
}

@test "README.md: where the CPU goes" {
    write_big_cpp
    folded before.folded 'main;glaze 300' 'main;trim 100'
    folded after.folded 'main;glaze 300' 'main;trim 400'
    attach_to "$SPLIT" 60
    run_example PID "$TARGET"
    assert_draws flame.svg cc1plus
    assert_prints 'was running'
    assert_draws change.svg trim
}

@test "fg-changes.7: fg-record -d 5 ./server" {
    need fg-record
    write_program server 'goal=$(($(wc -l <out.text) + 1000))
        for round in $(seq 500); do "$SPLIT" 0.05; [ "$(wc -l <out.text)" -lt $goal ] || exit 0; sleep 0.05; done'
    # head closes the pipe, which is what the example is about.
    MAY_FAIL=1 run_example '-d 5' '-d 120'
    assert_equal "$(grep -c '^# fg-record v=1' out.text) $(wc -l <out.text)" '2 2000'
}

@test "fg-filter.1: --show '^com" {
    write_shop app.folded
    run_example
    grep -qE '^ *600 .* com.acme.shop.Cart.add$' out.text
    refute_contains "$(<out.text)" HashMap
}

@test "fg-filter.1: --rename" {
    write_shop app.folded
    run_example
    assert_prints 'pool-1;java.lang.Thread.run;com.acme.shop.Cart$$Lambda.run;grow'
    assert_prints 'pool-1;java.lang.Thread.run;com.acme.shop.Cart.add'
}

@test "fg-filter.1: --ignore" {
    folded wall.folded 'pool;java.util.concurrent.ThreadPoolExecutor.getTask;park 9' 'pool;serve 1'
    run_example
    assert_prints serve
    refute_contains "$(<out.text)" park
}

@test "fg-filter.1: callers.svg" {
    write_shop app.folded
    run_example
    assert_draws callers.svg grow
    run -1 grep -wE 'brk|HashMap' callers.svg
}

@test "fg-filter.1: layers.svg" {
    write_shop app.folded
    run_example
    assert_draws layers.svg com.acme.shop
    run -1 grep -E 'Cart|org.tiny' layers.svg
}

@test "the table in fg-filter(1) gives what each step makes of its stack" {
    local row rows
    mapfile -t rows < <(sed -n 's/^\.It Li \(--.*\) Ta Li /\1\t/p' "$MANUAL/fg-filter.1")
    assert_between "${#rows[@]}" 6 100
    for row in "${rows[@]}"; do
        assert_equal "$(bash -c "fg-filter --plain ${row%$'\t'*}" <<<'main;a;b;a;c 1')" \
            "${row#*$'\t'} 1"
    done
}

@test "fg-fold.1: fg-record -- make" {
    write_makefile
    run_example
    assert_draws flame.svg sixty
}

@test "fg-fold.1: perf script --header" {
    record_with_perf
    run_example
    assert_equal "$(fact perf.folded event) $(fact perf.folded rate)" 'cpu-clock 997'
}

@test "fg-fold.1: --event-filter=page-faults" {
    record_with_perf -e page-faults/period=1/
    run_example
    assert_equal "$(fact out.text event)" page-faults
}

@test "fg-fold.1: fleet.folded" {
    mkdir hosts
    folded hosts/a.folded.zst 'main;glaze 3'
    folded hosts/b.folded.zst 'main;glaze 4'
    run_example
    assert_equal "$(tail -n +2 fleet.folded)" 'main;glaze 7'
}

@test "fg-fold.1: --flamechart" {
    write_samples app.samples
    run_example
    assert_equal "$(grep -o 'second[0-9][0-9]*' chart.svg | sort -u | paste -sd ' ')" \
        'second20 second21 second22 second23 second24'
}

@test "fg-fold.1: week.svg" {
    mkdir -p profiles/2026-03-0{1,8}
    folded profiles/2026-03-01/000000.folded.zst 'main;glaze 300' 'main;trim 100'
    folded profiles/2026-03-08/000000.folded.zst 'main;glaze 300' 'main;trim 400'
    attach_to "$SPLIT" 60
    run_example PID "$TARGET -d 0.5"
    rm profiles/2026-03-0{1,8}/000000.folded.zst
    assert_contains "$(fg-fold profiles/*/*)" sixty
    assert_draws week.svg trim
}

@test "fg-fold.1: fg-top --live" {
    attach_to "$SPLIT" 60
    run_example PID "$TARGET -d 0.5"
    assert_prints sixty
}

@test "fg-fold.1: offcputime" {
    stand_in offcputime "it traces the whole system" 'echo "kiln;main;read;schedule 1500"'
    run_example
    assert_equal "$(fact out.text mode) $(fact out.text unit) $(fact out.text total)" \
        'off-cpu us 1500'
}

@test "fg-folded.5: kiln;main;glaze 300" {
    example >shown
    fg-fold --strict shown | cmp - shown
}

@test "fg-folded.5: diff=1" {
    example >shown
    fg-fold --strict shown | cmp - shown
}

@test "fg-folded.5: tiers.svg" {
    printf '%s\n' 'main;Oven.heat_[0] 3' 'main;Oven.heat_[j] 5' >java.folded
    run_example
    assert_draws tiers.svg 'Oven.heat (interpreted)'
}

@test "fg-formats.7: jfr print" {
    need jfr
    need_java
    java -XX:StartFlightRecording=filename=app.jfr,settings=profile Split 500 </dev/null >/dev/null
    run_example FILE app
    assert_prints Split.main
}

@test "fg-pprof.1: go tool pprof -top" {
    need go
    write_job server
    run_example
    assert_prints sixty
}

@test "fg-pprof.1: go tool pprof -list" {
    need fg-record go
    mkdir src
    cp "$WORKLOADS"/{split.c,burn.h} src
    gcc -O2 -g -D_GNU_SOURCE -o split src/split.c
    write_program server 'exec ./split 0.05'
    run_example
    assert_prints 'sixty(seconds);'
}

@test "fg-pprof.1: curl" {
    stand_in curl "there is no Pyroscope server" 'printf "%s\n" "$@"'
    attach_to "$SPLIT" 60
    run_example
    assert_prints @cpu.pb.gz
    grep -qE '/ingest\?name=shop&format=pprof$' out.text
    assert_contains "$(fg-fold cpu.pb.gz)" sixty
}

@test "fg-record.1: fg-fold --bogus" {
    need fg-record
    write_program job 'for try in $(seq 2400); do grep -q waiting out.log && exit; sleep 0.05; done'
    MAY_FAIL=1 run_example
    assert_equal "$(sed -E 's/pid [0-9]+/pid 4100/' out.log | xargs)" "$(xargs <example.printed)"
}

@test "fg-record.1: big.cpp" {
    write_big_cpp
    run_example
    assert_draws flame.svg cc1plus
}

@test "fg-record.1: server.samples.zst" {
    need fg-record
    write_program server "exec '$SPLIT' 60"
    run_example
    fg-fold server.samples.zst >folded
    assert_equal "$(fact folded rate)" 999
    assert_contains "$(<folded)" sixty
}

@test "fg-record.1: pgrep nginx" {
    need pgrep
    cp "$SPLIT" nginx
    attach_to ./nginx 60
    # The machine may have a real one, which is not the test's to record.
    run_example pgrep "pgrep -P $BASHPID"
    assert_draws nginx.svg sixty
}

@test "fg-record.1: waiting.svg" {
    attach_to "$(command -v sleep)" 300
    run_example 4100 "$TARGET"
    assert_draws waiting.svg '[blocked]'
}

@test "fg-record.1: faults.svg" {
    need_perf
    not_run '-G kiln.service' "it samples every CPU; the service's process is named in its place"
    # One lasting process: at a rate, the kernel's period can exceed all the faults of a brief one.
    attach_to "$(command -v bash)" -c 'while :; do printf -v text %40000000s; unset text; done'
    run_example '-G kiln.service' "-p $TARGET"
    assert_draws faults.svg page-faults
}

@test "fg-samples.5: fg-record v=1" {
    example >stream
    assert_equal "$(fg-fold --strict --plain stream)" "kiln;[truncated];glaze;dip 1"
}

@test "fg-svg.1: fg-record -- make" {
    write_makefile
    run_example
    assert_draws flame.svg sixty
}

@test "fg-svg.1: rsvg-convert" {
    folded host1.folded 'main;glaze 3'
    folded host2.folded 'main;trim 4'
    command -v rsvg-convert >/dev/null ||
        stand_in rsvg-convert "it is not installed" 'test -s "$5" && echo PNG >"$4"'
    run_example
    assert_draws all.svg 'Checkout, under load'
    assert_draws all.svg trim
    grep -q PNG all.png
}

@test "fg-svg.1: kinds.svg" {
    write_samples kiln.samples
    run_example
    assert_draws kinds.svg clear_page
    assert_draws kinds.svg 'malloc|free'
}

@test "fg-tools.7: fg-record make" {
    write_makefile
    run_example
    assert_draws flame.svg sixty
}

@test "fg-tools.7: hot.svg" {
    attach_to "$SPLIT" 60
    run_example
    assert_prints sixty
    assert_draws hot.svg sixty
}

@test "fg-tools.7: waits.svg" {
    build_workload deadlock.c deadlock
    attach_to ./deadlock
    wait_until grep -q stuck target.text
    run_example
    assert_draws waits.svg kiln_first
    assert_draws waits.svg "[blocked]"
}

@test "fg-tools.7: --peek malloc" {
    build_workload allocator.c allocator
    attach_to ./allocator 60
    run_example
    assert_prints make_scraps
}

@test "fg-tools.7: change.svg" {
    need fg-record
    fg-record -F 997 "$SPLIT" 0.05 | fg-fold -o old.folded
    attach_to "$SPLIT" 60
    run_example
    assert_prints thirty
    assert_draws change.svg sixty
}

@test "fg-tools.7: container.svg" {
    need fg-record pgrep
    need_container
    cp "$SPLIT" .
    stand_in docker "the container is made with unshare" 'cat inner'
    # The first process of a namespace ignores SIGTERM, so it is ended with unshare itself.
    "${CONTAINER[0]}" --kill-child "${CONTAINER[@]:1}" ./split 300 3>&- &
    local runtime=$! status=0
    wait_until pgrep -x -P "$runtime" split >inner
    run_example || status=$?
    kill -KILL "$runtime"
    wait "$runtime" || true
    assert_equal "$status" 0
    assert_draws container.svg sixty
}

@test "fg-tools.7: java.svg" {
    need fg-record
    need_java
    KEEPS_STREAM=1 run_example "-jar app.jar" "Split 30000" \
        < <(exec 3>&-; wait_until_written out.stream 'Split\.[a-z]*[+(]'; echo)
    assert_draws java.svg "Split."
}

@test "fg-tools.7: node.svg" {
    need fg-record node
    cp "$WORKLOADS/split.js" .
    KEEPS_STREAM=1 run_example app.js "split.js 300"
    assert_draws node.svg "JS:heavy"
}

@test "fg-tools.7: python.svg" {
    need fg-record
    need_python
    cp "$WORKLOADS/split.py" .
    KEEPS_STREAM=1 run_example app.py "split.py 300" python3 "'$PYTHON'"
    assert_draws python.svg "py::heavy"
}

@test "fg-tools.7: go.svg" {
    need fg-record go
    build_workload stacks.go app -ldflags='-s -w'
    run_example
    assert_draws go.svg main.leaf
}

@test "fg-tools.7: perf.svg" {
    record_with_perf
    run_example
    assert_draws perf.svg sixty
}

@test "fg-tools.7: mac.svg" {
    cp "$FG_CASES/text/sample.txt" .
    run_example
    assert_draws mac.svg "Oven fire:"
}

@test "fg-top.1: sampled at 99 Hz" {
    folded kiln.folded 'main;glaze 300' 'main;trim 100'
    run_example
    diff out.text example.printed
}

@test "fg-top.1: fg-record -- make" {
    write_makefile
    run_example
    assert_prints 'CPUs busy on average'
}

@test "fg-top.1: --peek memcpy" {
    folded kiln.folded 'main;glaze;memcpy 3' 'main;trim 1'
    run_example
    assert_prints glaze
    refute_contains "$(<out.text)" trim
}

@test "fg-top.1: shop.folded" {
    write_shop shop.folded
    run_example
    grep -qE '^ *600 .* com.acme.shop.Cart.add$' out.text
}

@test "fg-top.1: wait_for_job" {
    need fg-record
    printf '%s\n' '#include <unistd.h>' 'void wait_for_job(void) { usleep(300000); }' \
        'void save(void) { usleep(100000); }' 'int main(void) { wait_for_job(); save(); }' |
        gcc -x c -o server -
    run_example
    assert_equal "$(grep -c 'wait_for_job waits' out.text) $(grep -c 'save waits' out.text)" '1 2'
}

@test "fg-top.1: fg-top --live" {
    attach_to "$SPLIT" 60
    run_example 4100 "$TARGET -d 0.5"
    assert_prints sixty
}

@test "fg-top.1: awk" {
    folded kiln.folded 'main;glaze 96' 'main;trim 4'
    run_example
    assert_equal "$(<out.text)" '96.00% glaze'
}
