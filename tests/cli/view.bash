# shellcheck shell=bash
# Runs fg-view in a tmux server of the test's own, and waits for what the screen shows.

teardown() {
    [[ ! -S socket ]] || terminal kill-server 2>/dev/null || true
}

terminal() {
    tmux -u -S socket -f /dev/null "$@"
}

# open_terminal COLUMNS ROWS: a shell with job control, in a UTF-8 locale.
open_terminal() {
    need tmux
    printf '%s\n' 'set -g status off' 'set -g escape-time 0' >tmux.conf
    env -u NO_COLOR -u LC_ALL -u LC_CTYPE LANG=C.UTF-8 tmux -u -S socket -f tmux.conf \
        new-session -d -x "$1" -y "$2" "PATH='$PATH' TERM=screen-256color PS1='> ' bash --norc" 3>&-
}

# enter COMMAND: types it at the shell.
enter() {
    terminal send-keys -l -- "$1"
    terminal send-keys Enter
}

# start COLUMNS ROWS COMMAND: the command's exit status goes to the file `status`.
start() {
    open_terminal "$1" "$2"
    enter "$3; echo \$? >status"
}

press() {
    terminal send-keys -- "$@"
}

screen() {
    terminal capture-pane -p
}

# eventually COMMAND...: a failure shows the screen.
eventually() {
    wait_until "$@" || fail "$(screen 2>&1)"
}

shows() {
    screen | grep -qE -- "$1"
}

lacks() {
    ! shows "$1"
}

# has_line NUMBER PATTERN: a negative number counts from the bottom.
has_line() {
    local lines
    mapfile -t lines <<<"$(screen && echo end)"
    [[ ${lines[$1 - ($1 < 0)]} =~ $2 ]]
}

# Whether the status line names this frame.
selects() {
    has_line -3 "^$1( |\$)"
}

# Whether the alternate screen is on, the cursor shows, and the mouse is reported.
has_modes() {
    [[ $(terminal display -p '#{alternate_on}#{cursor_flag}#{mouse_any_flag}') == "$1" ]]
}

# assert_exits STATUS
assert_exits() {
    eventually test -s status
    assert_equal "$(<status)" "$1"
    eventually has_modes 010
}
