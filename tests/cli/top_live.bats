#!/usr/bin/env bats
# shellcheck disable=SC2030,SC2031 # Each test opens a $feed of its own.
load common

teardown() {
    [[ ! -S socket ]] || terminal kill-server 2>/dev/null || true
}

terminal() {
    tmux -S socket -f /dev/null "$@"
}

# eventually COMMAND...: a failure shows the screen.
eventually() {
    wait_until "$@" || fail "$(terminal capture-pane -p 2>&1)"
}

shows() {
    terminal capture-pane -p | grep -q -- "$1"
}

# Whether the alternate screen is on, and whether the cursor shows.
has_modes() {
    [[ $(terminal display -p '#{alternate_on}#{cursor_flag}') == "$1" ]]
}

# window NAME
window() {
    printf '# fg v=1 unit=samples total=500 0\nmain;%s 500\n' "$1"
}

# start_terminal [VARIABLE=VALUE]...: starts fg-top on what is written to $feed, and shows it a first
# window.
start_terminal() {
    need tmux
    mkfifo pipe
    terminal new-session -d -x 60 -y 12 bash --norc
    terminal send-keys "$* sh -c 'echo \$\$ >pid; exec $FG_BUILD/bin/fg-top --live pipe'" Enter
    exec {feed}<>pipe
    window first >&"$feed"
    eventually shows first
    eventually has_modes 10
}

@test "a window is printed as soon as its weights reach its total" {
    mkfifo pipe
    fg-top --live pipe >out 3>&- &
    exec {feed}>pipe
    window first >&"$feed"
    eventually grep -q first out
    echo '# fg v=1 unit=samples total=0 0' >&"$feed"
    eventually grep -q 'No stacks' out
    exec {feed}>&-
    wait $!
    assert_equal "$(grep -c '^#SELF' out)" 2
}

@test "the next facts line ends a window that has no total, or falls short of it" {
    printf '%s\n' '# fg v=1 unit=us 0' 'a 1' '# fg v=1 total=8 0' 'b 2' '# fg v=1 0' 'c 3' >in
    fg-top --live --format=json in >out 2>messages
    assert_equal "$(wc -l <out)" 3
    assert_contains "$(sed -n 2p out)" '"rows":[{"self":2,"self_percent":25,'
    assert_contains "$(<messages)" 'add up to 2'
}

@test "a stream with no profile is an error" {
    run -2 fg-top --live /dev/null
    assert_contains "$output" 'the input ended with no profile'
}

@test "a terminal is redrawn for each window and size, and keeps the last table" {
    start_terminal
    echo 'no weight' >&"$feed"
    window a_name_that_is_too_long_for_a_narrow_terminal >&"$feed"
    eventually shows a_name
    shows 'pipe:3'
    run -1 shows first
    run -1 shows narrow_terminal
    terminal resize-window -x 120
    eventually shows narrow_terminal
    exec {feed}>&-
    eventually has_modes 01
    eventually shows narrow_terminal
}

@test "what another program prints is drawn over, on a terminal of an unknown kind too" {
    start_terminal TERM=unheard-of
    seq -f 'noise%g' 30 >"$(terminal display -p '#{pane_tty}')"
    eventually shows noise30
    window second >&"$feed"
    eventually shows second
    is_clean() { ! shows noise; }
    eventually is_clean
    assert_contains "$(terminal capture-pane -p | head -n 1)" '# 500 samples'
}

@test "the keyboard keeps its echo and line editing, for a recorded command" {
    start_terminal
    is_editing() { stty -F "$(terminal display -p '#{pane_tty}')" -a | grep -qE ' icanon .* echo '; }
    is_editing
}

@test "the terminal is given back while stopped, and when killed" {
    start_terminal
    terminal send-keys C-z
    eventually has_modes 01
    eventually shows Stopped
    terminal send-keys fg Enter
    eventually has_modes 10
    kill "$(<pid)"
    eventually has_modes 01
}

@test "Ctrl-C gives the terminal back at once, and the last window is still shown" {
    start_terminal
    terminal send-keys C-c
    eventually has_modes 01
    window last >&"$feed"
    exec {feed}>&-
    eventually shows last
}

@test "an error is shown on the restored terminal" {
    start_terminal
    printf '# fg v=1 diff=1 total=2 0 0\nmain 1 2\n' >&"$feed"
    eventually shows differential
    has_modes 01
}

@test "the terminal is restored when memory runs out" {
    [[ -z ${FG_SANITIZED:-} ]] || skip "ASan cannot run under a limit on memory"
    need prlimit
    start_terminal
    prlimit --pid "$(<pid)" --as=1
    # With no other reader left, the write ends when fg-top does.
    exec {writer}>pipe {feed}>&-
    head -c 8M /dev/zero | tr '\0' a >&"$writer" || true
    eventually shows "out of memory"
    has_modes 01
}
