#!/usr/bin/env bats
# fg-view's plain text graph.

load common

setup() {
    begin_test
    export COLUMNS=60
    printf '%s\n' '# fg v=1 mode=cpu unit=samples rate=100 command=kiln 0' 'main;glaze;brush 3000' \
        'main;glaze;malloc 2000' 'main;glaze 1000' 'main;trim;malloc;brk 3000' 'main;trim 990' \
        'main;tiny;malloc 10' >kiln
}

# prints ARGUMENT...: exactly what is on standard input.
prints() {
    fg-view "$@" </dev/null >printed
    diff - printed
}

# draws ARGUMENT...: the same, for the rows of the graph alone.
draws() {
    fg-view "$@" </dev/null >printed
    diff - <(grep -E '^ *[|:.*(]' printed)
}

windows() {
    printf '# fg v=1 unit=us total=4 duration=1 window=%d 0\nmain;%s 4\n' 0 early 1 late
}

@test "the graph says what was measured, how to read it, and which functions have most self" {
    prints kiln <<'END'
CPU flame graph of kiln
CPU time · 10,000 samples (about 1.67 min)
sampled at 100 Hz

|all 100% ==================================================
|main 100% =================================================
|glaze 60.00% ======================|trim 39.90% ==========.
|brush 30.00% ====|malloc ====      |malloc 30.00% ===
                                    |brk 30.00% ======

Width is share of the total · callers are above
order is by name, not time
'.' frames under half a character

The functions with the most self, in the whole profile:
   SELF   SELF%   TOTAL  TOTAL%  FUNCTION
   3000  30.00%    3000  30.00%  brk
   3000  30.00%    3000  30.00%  brush
   2010  20.10%    5010  50.10%  malloc
   1000  10.00%    6000  60.00%  glaze
    990   9.90%    3990  39.90%  trim
END
}

@test "inverted, and so is reversed input" {
    draws --invert kiln <<'END'
|all 100% ==================================================
|brk 30.00% ======|brush 30.00% ====|malloc ====|glaze|trim
|malloc 30.00% ===|glaze 30.00% ====|glaze ====.|main |main
|trim 30.00% =====|main 30.00% =====|main 20.00%
|main 30.00% =====
END
    fg-filter --reverse -o reversed kiln
    prints reversed < <(fg-view --reverse kiln)
    prints --invert reversed < <(fg-view kiln)
}

@test "callers and callees" {
    prints --peek mall --functions 0 kiln <<'END'
Callers and callees of malloc
CPU time · 10,000 samples (about 1.67 min)
sampled at 100 Hz
malloc · total 5,010 samples (50.10%)
self 2,010 samples (20.10%)

|main 20.00% ===========|main 30.00% =======================
|glaze 20.00% ==========|trim 30.00% ======================.
|malloc 50.10% =============================================
|brk 30.00% ========================

Width is share of the function · callers are above
order is by name, not time
'.' frames under half a character
END
}

@test "a zoom and a search" {
    prints --zoom GLAZE --search malloc kiln <<'END'
CPU flame graph of kiln · zoomed to 60.00%
CPU time · 10,000 samples (about 1.67 min)
sampled at 100 Hz
glaze · total 6,000 samples (60.00%)
self 1,000 samples (10.00%)
Search for malloc · matched 5,010 samples (50.10%)
33.33% of zoom · 1 function

|all 100% __________________________________________________
|main 100% _________________________________________________
|glaze 60.00% ==============================================
|brush 30.00% ================|malloc 20.00% #####

Width is share of the zoom · callers are above
order is by name, not time
'_' outside the zoom · '#' match

The matching functions with the most self, in the whole
profile:
   SELF   SELF%   TOTAL  TOTAL%  FUNCTION
   2010  20.10%    5010  50.10%  malloc
END
}

@test "upright and by weight, with a match in a narrow frame" {
    echo 'main;zinc 9000' >extra
    draws -q --upright --sort weight --search tiny kiln extra <<'END'
                                               |brk =====
                            |brush ===|mall…   |malloc ==
|zinc 47.37% ===============|glaze 31.58% =====|trim 21.00%*
|main 100% =================================================
|all 100% ==================================================
END
}

@test "a differential has both graphs if something is gone" {
    printf '%s\n' '# fg v=1 diff=1 unit=us 0 0' 'm;more 100 300' 'm;less 200 100' 'm;old 100 0' >change
    prints change <<'END'
Differential flame graph
400 us before, 400 us after

|all same ==================================================
|m same ====================================================
|less -50% ----|more +200% +++++++++++++++++++++++++++++++++

As it was before, with the 100 us in frames that are gone:

|all same ==================================================
|m same ====================================================
|less -50% -------------------|more +200% +++|old gone -----

Width is share of the total after · callers are above
order is by name, not time
'+' grew · '=' same · '-' shrank

The functions with the greatest change in self, in the whole
profile:
   SELF  CHANGE   TOTAL  CHANGE  FUNCTION
  300us  +200us   300us  +200us  more
  100us  -100us   100us  -100us  less
      0  -100us       0  -100us  old
      0       0   400us       0  m
END
    assert_contains "$(fg-view --peek old change)" '|old gone ---'
    assert_contains "$(fg-view --zoom old change)" '|old gone ---'
}

@test "states and wakers" {
    printf '%s\n' '# fg v=1 mode=wall unit=us 0' 'db;run 200' 'db;run;[runnable] 200' \
        'db;lock;[blocked];--;unlock;writer 400' >waits
    prints waits <<'END'
Wall-clock flame graph
Wall-clock time · 800 us

|all 100% =====+++++++++++++++------------------------------
|db 100% ======+++++++++++++++------------------------------
|lock 50.00% -----------------|run 50.00% ===+++++++++++++++
|[blocked] 50.00% ------------|[runnable] +++
|-- 50.00% ^^^^^^^^^^^^^^^^^^^
|unlock 50.00% ^^^^^^^^^^^^^^^
|writer 50.00% ^^^^^^^^^^^^^^^

Width is share of the total · callers are above
order is by name, not time
'=' on a CPU · '+' waiting for a CPU · '-' blocked
'^' the thread that woke it

The functions with the most self, in the whole profile:
   SELF   SELF%   TOTAL  TOTAL%  FUNCTION
  400us  50.00%   400us  50.00%  lock
  400us  50.00%   400us  50.00%  run
      0      0%   800us    100%  db
END
    assert_contains "$(fg-view --peek unlock waits)" 'Callers and callees of unlock in wakers'
}

@test "a flame chart keeps its order unless it is sorted" {
    printf '%s\n' 'm;z 1' 'm 1' 'm;a 1' 'm;z 1' >timed
    draws --flamechart timed <<'END'
|all 100% ==================================================
|m 100% ====================================================
|z 25.00% =====               |a 25.00% =====|z 25.00% =====
END
    assert_contains "$(fg-view --flamechart --sort name timed)" '|a 25.00% =====|z 50.00% ='
}

@test "shares of a filtered profile are those of fg-top" {
    fg-filter -q --focus glaze -o kept kiln
    for option in --quiet --relative; do
        diff <(fg-view $option --functions 9 kept | sed '1,/FUNCTION$/d' | tr -s ' ' | sed 's/^ //') \
            <(fg-top $option kept | grep -v '^#' | tr -s ' ' | sed 's/^ //')
    done
    assert_contains "$(fg-view kept)" '|glaze 60.00% ='
    assert_contains "$(fg-view --relative kept)" '|glaze 100% ='
}

@test "cautions are given" {
    assert_contains "$(fg-view <<<$'# fg v=1 unit=samples 0\n[truncated];a 5')" \
        $'Caution: Only 5 samples: a share may be off by 44 points\n100% in truncated stacks'
}

@test "the width is --width, else COLUMNS, else 80" {
    width() { fg-view "$@" kiln | grep '^|all' | wc -L; }
    assert_equal "$(width) $(width --width 33) $(COLUMNS=wide width) $(COLUMNS=1 width)" "60 33 80 20"
}

@test "rows that are left out are counted" {
    echo "$(seq -s ';' -f 'f%g' 300) 99" >deep
    echo "thin;$(seq -s ';' -f 'g%g' 400) 2" >>deep
    assert_contains "$(fg-view deep)" $'\n(341 more rows; see --depth)\n'
    assert_contains "$(fg-view --depth 999 deep)" $'\n(100 more rows with no labels; see --zoom)\n'
    assert_contains "$(fg-view --zoom f200 --depth 2 deep)" $'\n|f202 98.02% ='
    diff <(fg-view --depth 0 deep | grep '^ *|' | tac) <(fg-view --depth 0 --upright deep | grep '^ *|')
    assert_equal "$(fg-view --depth 0 deep | grep -c '^ *|')" 402
}

@test "every awkward input gives valid text with no control character, within the width" {
    need python3
    mkdir out
    for file in "$FG_CASES"/{svg-*,diff-*,huge-counts,fractional-counts}.in "$FG_CASES"/cpp-*.expected; do
        fg-view -q --width 100 --search $'\e' -o "out/${file##*/}" "$file"
    done
    printf '# fg v=1 unit=%%1B[2J command=%%07 0\n漢字かな交じり文;e\xcc\x81 1\nb 30\n' |
        fg-view --width 100 -o out/facts
    python3 - out/* <<'END'
import sys, unicodedata
for path in sys.argv[1:]:
    for line in open(path, encoding="utf-8", newline="").read().split("\n"):
        assert all(unicodedata.category(c) != "Cc" for c in line), (path, line)
        assert sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) == "W")
                   for c in line) <= 100, (path, line)
END
}

@test "windows are summed, or with --live printed as each arrives" {
    windows >stream
    run -0 --separate-stderr fg-view < <(cat stream)
    assert_contains "$output" '|early 50.00% ================|late 50.00% ='
    # shellcheck disable=SC2154 # set by run
    assert_contains "$stderr" '--live prints each'
    mkfifo pipe
    fg-view --live -o out pipe 3>&- &
    exec {feed}>pipe
    head -n 2 stream >&"$feed"
    wait_until grep -qs '^|early 100%' out
    tail -n 2 stream >&"$feed"
    exec {feed}>&-
    wait $!
    assert_contains "$(<out)" $'\n\nFlame graph\n4 us · recorded for 1 s · window at 1 s\n'
}

@test "nothing to peek at or zoom to is status 1, and leaves the old output" {
    echo old >out
    run -1 fg-view --peek absent -o out kiln
    assert_equal "$output $(<out)" "fg-view: --peek: no function matches 'absent' old"
    run -1 fg-view --match-case --zoom GLAZE kiln
    run -0 fg-view --search absent kiln
    assert_contains "$output" 'Search for absent · no match'
    run -0 fg-view --live --zoom late < <(windows)
    assert_equal "${lines[0]}" "--zoom: no frame matches 'late'"
}

@test "mistakes are named" {
    for option in --search --peek --zoom; do
        run -2 fg-view $option 'a(' kiln
        assert_contains "$output" "$option: bad pattern 'a('"
    done
    run -2 fg-view --peek a --invert kiln
    run -2 fg-view --live kiln kiln
    run -2 fg-view --live <<<$'# fg v=1 diff=1 0 0\na 1 2'
    assert_contains "$output" 'leave out --live'
    run -2 fg-view /dev/null
    assert_contains "$output" 'the input is empty'
    run -2 bash -c 'fg-view kiln >/dev/full'
    assert_contains "$output" 'No space left on device'
}
