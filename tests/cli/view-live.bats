#!/usr/bin/env bats
# fg-view on a terminal, following a stream of windows.
# shellcheck disable=SC2030,SC2031 # Each test opens a $feed of its own.

load common
load view

# window SECOND FUNCTION: 1,000 samples, of which it has 600.
window() {
    printf '# fg v=1 mode=cpu unit=samples total=1000 duration=1 window=%d 0\n' "$1"
    printf 'main;glaze;%s 600\nmain;trim 400\n' "$2"
}

# follow [OPTION]...: starts fg-view on what is written to $feed, and shows it a first window.
follow() {
    mkfifo pipe
    open_terminal 80 24
    enter "fg-view $* <pipe"
    exec {feed}>pipe
    window 0 first >&"$feed"
    eventually shows first
    eventually has_line 0 'LIVE · window 1, at 0 s$'
}

assert_ends_with() {
    eventually has_modes 010
    enter 'echo $? >status'
    assert_exits "$1"
}

# scribble: prints over the screen, once its update has ended by putting the cursor home.
scribble() {
    is_home() { [[ $(terminal display -p '#{cursor_x},#{cursor_y}') == 0,0 ]]; }
    eventually is_home
    seq -f 'noise%g' 30 >"$(terminal display -p '#{pane_tty}')"
    eventually shows noise30
}

@test "keys work while the input is silent or half written, and the view carries over" {
    follow
    window 1 second >next
    head -c -12 next >&"$feed"
    press j j Enter / glaze Enter
    eventually has_line 0 'zoomed to 60.00%.*window 1'
    tail -c 12 next >&"$feed"
    eventually shows '^▏second 60.00% *$'
    eventually has_line 0 'zoomed to 60.00%.*window 2, at 1 s$'
    eventually selects glaze
    eventually has_line -1 '^/glaze +matched 600 samples'
}

@test "a pause holds the screen, the sum has every window, and earlier ones can be seen" {
    follow
    press Space
    eventually has_line 0 PAUSED
    { window 1 second && window 2 third; } >&"$feed"
    eventually has_line 0 'PAUSED · window 1 of 3'
    shows first
    press ']'
    eventually shows second
    press Space
    eventually shows third
    press a
    eventually shows '▏first 20.00% +▏second 20.00% +▏third 20.00%'
    eventually has_line 0 'LIVE · sum of windows 1-3$'
}

@test "at the end of the input it stays, with the sum" {
    follow
    window 1 second >&"$feed"
    exec {feed}>&-
    eventually has_line 0 '  sum of windows 1-2$'
    eventually has_line 1 '2,000 samples · recorded for 2 s'
    press q
    assert_ends_with 0
}

@test "q does not wait for the input, and closes the pipe" {
    follow
    press q
    assert_ends_with 0
    run ! bash -c "echo more >&$feed"
}

@test "Ctrl-C lets the last window come, and a second one quits" {
    follow
    press C-c
    eventually has_line 0 ENDING
    window 1 last >&"$feed"
    eventually shows last
    press C-c
    assert_ends_with 130
}

@test "an error keeps what came before it, hangs up on the writer, and is the exit status" {
    follow --strict
    { window 1 second | head -n 2 && echo 'no weight'; } >&"$feed"
    eventually shows '^Error: standard input:6: '
    has_line 0 'FAILED · window 1'
    eventually shows first
    run ! bash -c "echo more >&$feed"
    press q
    assert_ends_with 2
    shows '^fg-view: standard input:6: '
}

@test "what another program prints is drawn over by the next window" {
    follow
    scribble
    window 1 second >&"$feed"
    eventually has_line 0 '^CPU flame graph +LIVE · window 2'
    eventually has_line -1 '^\? help'
    has_line 3 '^▏main 100%'
    lacks noise
}

@test "what is printed after the input has ended is drawn over at the next key" {
    follow
    exec {feed}>&-
    eventually lacks LIVE
    scribble
    press j
    eventually selects main
    eventually lacks noise
    has_line 0 '^CPU flame graph'
}

@test "the figures and cautions of a pipe that has ended stay after quitting" {
    follow
    window 1 '[unknown]' >&"$feed"
    exec {feed}>&-
    eventually has_line 0 '  sum of windows 1-2$'
    press q
    assert_ends_with 0
    run -0 terminal capture-pane -pJ
    assert_contains "$output" 'fg-view: sum of windows 1-2 · CPU time · 2,000 samples · recorded for 2 s · Caution: '
    assert_contains "$output" 'add 2>FILE to fg-record'
}

@test "until the first window the terminal is left to the rest of the pipeline" {
    window 0 first >profile
    open_terminal 80 24
    enter "{ read -r -p 'Pass''word: ' word </dev/tty; sed s/first/\$word/ profile; } | fg-view"
    eventually shows Password:
    has_modes 010
    enter sesame
    eventually shows '▏sesame 60.00%'
}

@test "--live takes profiles that are not marked as windows, and refuses one of another unit" {
    follow --live --sum --zoom second
    eventually shows "^--zoom: no frame matches 'second'"
    printf '# fg v=1 unit=samples total=1000 0\nmain;second 1000\n' >&"$feed"
    eventually has_line 0 'zoomed to 50.00%.*sum of windows 1-2'
    printf '# fg v=1 unit=us total=5 0\nmain 5\n' >&"$feed"
    eventually shows '^Error: .*unit=us differs'
    is_refused() { ! (window 2 third >&"$feed"); }
    eventually is_refused
}

@test "a job in the background keeps off the screen until it is brought back" {
    window 0 first >profile
    open_terminal 80 24
    enter 'fg-view profile & echo back"ground"'
    eventually shows '^background'
    has_modes 010
    enter fg
    eventually shows first
    press j
    eventually selects main
}

# bats test_tags=plain
@test "a real recording is followed, and Ctrl-C ends it and shows the sum" {
    need fg-record
    build_workload split.c split
    open_terminal 120 30
    enter 'fg-record -F 499 -- ./split 600 | fg-fold --every 0.2 | fg-view --search sixty'
    eventually has_line 0 'LIVE · window ([2-9]|[0-9]{2,})'
    eventually has_line -1 '^/sixty +matched'
    press C-c
    eventually has_line 0 '  sum of windows 1-'
    press q
    assert_ends_with 130
}
