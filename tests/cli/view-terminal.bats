#!/usr/bin/env bats
# fg-view on a terminal. tests/unit/view has what each key does; this has what needs a real one.

load common
load view

setup() {
    begin_test
    printf '%s\n' '# fg v=1 mode=cpu unit=samples command=kiln 0' 'main;glaze;brush 3000' \
        'main;glaze;malloc 2000' 'main;glaze 1000' 'main;trim;malloc 3990' 'main;tiny;speck 10' >kiln
}

# mouse BUTTON COLUMN ROW: a press, and for a real button its release, as xterm's SGR mode has them.
mouse() {
    local position="$(($2 + 1));$(($3 + 1))"
    terminal send-keys -l $'\e'"[<$1;${position}M"
    (($1 >= 64)) || terminal send-keys -l $'\e'"[<$1;${position}m"
}

@test "at 80x24 it zooms, searches, inverts, shows callers and help, and quits" {
    start 80 24 'fg-view kiln'
    eventually selects all
    eventually has_modes 101
    has_line 0 '^CPU flame graph of kiln'
    has_line 1 '^CPU time · 10,000 samples'
    has_line 4 '^▏glaze 60.00% {35}▏trim 39.90% {19}·$'
    press Down Down Right Enter
    eventually has_line 4 '^▏trim 39.90% *$'
    eventually has_line -2 '^total 3,990 samples \(39.90%\) · self 0 samples'
    press Escape
    eventually shows glaze
    press / malloc Enter
    eventually has_line -1 '^/malloc +1 of 2 · matched 5,990 samples \(59.90%\)'
    press f
    eventually has_line 0 '^Callers and callees of malloc'
    press v
    eventually has_line 3 '^▏malloc 59.90% +▏brush 30.00%'
    press '?'
    eventually shows 'zoom to the frame'
    press End
    eventually shows 'CPU time · 10,000 samples'
    press q q
    assert_exits 0
}

@test "at 200x60 a piped profile fills the screen, and keys come from the terminal" {
    start 200 60 'cat kiln | fg-view'
    eventually has_line 4 '^▏glaze 60.00% {107}▏trim 39.90% {67}·$'
    eventually has_line 59 '^\? help'
    press j j l l j
    eventually selects 'speck +too narrow to draw'
    press Enter
    eventually shows '^▏speck 0.10%'
}

@test "it follows the terminal's size, down to one cell, whatever COLUMNS says" {
    start 80 24 'COLUMNS=33 LINES=9 fg-view kiln'
    eventually selects all
    press j j
    eventually selects glaze
    terminal resize-window -x 200 -y 60
    eventually has_line 4 '^▏glaze 60.00% {107}▏trim'
    eventually has_line 57 '^glaze'
    terminal resize-window -x 20 -y 3
    eventually has_line 2 '^glaze'
    terminal resize-window -x 1 -y 1
    press l
    terminal resize-window -x 80 -y 24
    eventually has_line 4 '^▏glaze 60.00% {35}▏trim'
    eventually has_line 21 '^trim'
}

@test "the colours are those that the terminal has, and none with NO_COLOR" {
    open_terminal 80 24
    # try SETTING ROW COLOURS: ROW is a pattern, and COLOURS are the kinds of background.
    try() {
        rm -f status
        enter "$1 fg-view kiln; echo \$? >status"
        eventually has_line -1 '^\? help'
        shows "$2"
        assert_equal "$(terminal capture-pane -pe | grep -oE '[[;](48;5|4[0-7])[;m]' | grep -oE '48|4' | sort -u)" "$3"
        press q
        assert_exits 0
    }
    try NO_COLOR= '^▏glaze 60.00%  ' 48
    try TERM=screen '^\|glaze 60.00%  ' 4
    try NO_COLOR=1 '^\|glaze 60.00% =+\|trim 39.90% =+\.$' ''
    try TERM=unheard-of '^▏glaze 60.00%  ' 48
}

@test "a differential can be read on a monochrome terminal" {
    printf '%s\n' '# fg v=1 diff=1 unit=us 0 0' 'm;more 100 300' 'm;less 200 100' 'm;old 50 0' >change
    start 80 24 'TERM=vt100 fg-view change'
    eventually shows '^\|less -50% -+\|more \+200% \++$'
    press b
    eventually shows '\|old gone -+$'
}

@test "the mouse selects, zooms, goes back and scrolls, until it is given back" {
    echo "main;trim;$(seq -s ';' -f 'deep%g' 40) 2000" >deep
    start 80 24 'TERM=xterm-256color fg-view -q kiln deep'
    eventually has_modes 101
    eventually has_line 4 trim
    mouse 0 70 4
    eventually selects trim
    shows glaze
    # A double click, which arrives all at once.
    terminal send-keys -l $'\e[<0;3;5M\e[<0;3;5m\e[<0;3;5M\e[<0;3;5m'
    eventually has_line 0 'zoomed to 50.00%'
    mouse 2 0 0
    eventually shows trim
    terminal send-keys -l $'\e[<65;1;1M\e[<65;1;1M\e[<65;1;1M\e[<64;1;1M'
    eventually has_line 2 'deep4 '
    press m
    eventually has_modes 100
    press m
    eventually has_modes 101
}

@test "so does the mouse of a terminal with the older protocol, as in tmux and screen" {
    start 80 24 'fg-view kiln'
    eventually has_modes 101
    # The button, column and row are each one byte, from a space on.
    terminal send-keys -l $'\e[M g%\e[M#g%'
    eventually selects trim
}

@test "a key that the terminal's description lacks does nothing" {
    start 80 24 'fg-view kiln'
    eventually selects all
    press j j Enter
    terminal send-keys -l $'\e[99;0vj'
    eventually selects brush
    has_line 0 'zoomed to 60.00%'
}

@test "no name reaches the terminal as a control sequence, and wide characters keep their places" {
    printf '%b 1\n' '\e]2\a\eM\e[2J\xff' 'e\xcc\x81cole' '漢字' 'zed' >names
    start 120 24 'fg-view names'
    eventually shows '^▏\\x1b]2\\x07\\x1bM\\x1b\[2J\\xff  +▏'
    shows $'▏e\xcc\x81cole 25.00% {17}▏zed 25.00% {19}▏漢字 25.00%'
    has_line 0 '^Flame graph'
    press / 漢 Enter
    eventually selects 漢字
}

@test "outside a UTF-8 locale the screen is ASCII, and a missing UTF-8 locale does no harm" {
    echo 'main;漢 2000' >>kiln
    start 120 24 'LANG=C fg-view kiln'
    eventually shows '\|\\xe6\\xbc\\xa2'
    eventually has_line -2 '^total 12,000 samples \(100%\) - self'
    assert_equal "$(screen | LC_ALL=C tr -d '\n -~')" ""
    press q
    assert_exits 0
    enter 'LANG=xx_XX.UTF-8 fg-view kiln'
    eventually shows '▏漢 16.67%'
}

@test "the terminal is given back while stopped, and by every signal" {
    open_terminal 80 24
    enter 'ulimit -c 0'
    for signal in TERM HUP QUIT USR1 ABRT; do
        rm -f status
        enter "sh -c 'echo \$\$ >pid; exec fg-view kiln'"
        eventually has_modes 101
        press C-z
        eventually has_modes 010
        eventually grep -q '^State:.T' "/proc/$(<pid)/status"
        enter fg
        eventually has_modes 101
        press j
        eventually selects main
        kill -s $signal "$(<pid)"
        eventually has_modes 010
        enter 'echo $? >status'
        assert_exits $((128 + $(kill -l $signal)))
    done
}

@test "the terminal's settings are as they were, under a shell that does not restore them" {
    start 80 24 "sh -c 'stty -g >before; fg-view kiln; stty -g >after'"
    eventually selects all
    press q
    assert_exits 0
    diff before after
}

@test "Ctrl-C quits" {
    open_terminal 80 24
    for command in 'fg-view kiln' 'cat kiln | fg-view'; do
        rm -f status
        enter "$command"
        eventually has_modes 101
        press C-c
        eventually has_modes 010
        enter 'echo $? >status'
        assert_exits 130
    done
}

@test "an error in a file is printed without taking the screen, and warnings come back at the end" {
    echo 'no weight' >>kiln
    start 80 24 'fg-view --strict kiln'
    assert_exits 2
    eventually shows '^fg-view: kiln:7: '
    rm status
    enter 'clear; fg-view kiln; echo $? >status'
    eventually has_line -1 '^fg-view: kiln:7: .*skipped'
    press q
    assert_exits 0
    eventually has_line 0 '^fg-view: kiln:7: .*skipped'
}

@test "it prints text on a terminal if asked, if that is dumb, or if there are no keys to read" {
    need setsid
    open_terminal 60 40
    for command in 'fg-view --text' 'TERM=dumb fg-view' 'setsid -w fg-view'; do
        rm -f status
        enter "clear; $command kiln; echo \$? >status"
        assert_exits 0
        eventually shows '^\|main 100% ={49}$'
    done
}
