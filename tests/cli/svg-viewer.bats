#!/usr/bin/env bats
# The profile that fg-svg embeds for the viewer. tests/browser checks the figures that it gives.

load common

# stacks FORMAT: more frames than the file keeps. FORMAT is awk's, for a stack and two weights.
stacks() {
    awk -v format="$1\n" 'BEGIN {
        for (i = 0; i < 140000; i++)
            printf format, "main;a" i % 701 ";b" i % 211 ";c" i % 13 ";allocate", i % 3, 1 + i % 2
    }'
}

embedded() {
    grep '^<metadata id="fg-profile">' "$1"
}

@test "a pruned profile gives the same bytes in any order of its lines" {
    need xmllint
    for format in '%s %d%d' '%s %d %d' '%s;[blocked] %d.%d'; do
        stacks "$format" >large.folded
        fg-svg -q large.folded >first.svg
        tac large.folded | fg-svg -q | cmp - first.svg
        xmllint --noout first.svg
    done
}

@test "windows are embedded in the order of their time, whatever that of the files" {
    for window in 0 1 2; do
        printf '# fg v=1 total=3 duration=1 window=%d 0\nmain;f%d 3\n' "$window" "$window" >"$window.folded"
    done
    fg-svg {0,1,2}.folded >first.svg
    fg-svg {2,0,1}.folded | cmp - first.svg
    fg-fold {0,1,2}.folded | fg-svg >merged.svg
    [[ $(embedded first.svg) != "$(embedded merged.svg)" ]]
}

@test "libxml2 reads a picture whose profile passes its limit of ten million bytes of text" {
    need xmllint
    awk 'BEGIN {
        for (i = 0; i < 2000; i++) {
            for (j = 0; j < 1000; j++) printf "%08x", rand() * 2^31
            print "", 1
        }
    }' | fg-svg --minwidth=5 --functions=0 >out.svg
    (($(embedded out.svg | wc -c) > 10000000))
    xmllint --noout out.svg
}
