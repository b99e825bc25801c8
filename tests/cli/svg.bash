# shellcheck shell=bash
# For the tests that look at a picture: load it after common.

# draw ARGUMENT...: makes out.svg, in which the root is 1,000 pixels wide, and checks its form.
draw() {
    need xmllint
    fg-svg --no-script --width 1032 "$@" >out.svg || return
    xmllint --noout out.svg
}

# value PATH: text from out.svg, by an XPath that needs no namespace.
value() {
    sed 's/ xmlns="[^"]*"//' out.svg | xmllint --xpath "string($1)" -
}

# box NAME PART [N]: part of the first, or Nth, frame with that name.
box() {
    value "(//*[@id='frames']/*[starts-with(title, '$1"$'\n'"')])[${3:-1}]/$2"
}

words() {
    sed -n "s/^<text class=\"$1[\" ][^>]*>\(.*\)<\/text>/\1/p" out.svg | paste -sd ' '
}

# hue NAME [N]: the strongest of red, green and blue in that frame's colour.
hue() {
    local fill
    fill=$(box "$1" rect/@fill "${2:-1}")
    printf '%d red\n%d green\n%d blue\n' "0x${fill:1:2}" "0x${fill:3:2}" "0x${fill:5:2}" |
        sort -n | sed -n '$s/.* //p'
}
