#!/usr/bin/env bats
# The limit on a picture's height, and the towers that it cuts.

load common
load svg

# tower NAME DEPTH WEIGHT...
tower() {
    echo "$(seq -s ';' -f "$1%g" "$2") ${*:3}"
}

rows() {
    sed -n '/<g id="frames"/,$s/.*<\/title><rect x="[^"]*" y="\([0-9]*\)".*/\1/p' out.svg | sort -u | wc -l
}

omitted() {
    value '//g[@class="legend omitted"]/@aria-label'
}

@test "the picture fits in 1,200 pixels, whatever is around the rows" {
    { tower f 500 30 && tower g 500 10; } >plain
    { tower f 500 30 40 && tower g 500 10 0; } >differential
    for input in plain differential; do
        for option in --icicle --reverse --flamechart --width=200 --width=3840 --height=300 \
            --height=3 --fontsize=40 --no-legend --functions=0 "--title=$(seq -s ' ' 300)"; do
            draw -q "$option" "$input"
            assert_between "$(value /svg/@height)" 900 1200
            assert_equal "$(value 'count(//*[@id="cuts"]/path)')" 2
        done
    done
}

@test "cut towers are marked and counted, with the weight past the cut" {
    { tower f 200 600 && tower f 10 300 && tower g 90 100; } >in.folded
    draw --height 20 --maxheight 500 in.folded
    assert_between "$(value /svg/@height)" 481 500
    last=$(($(rows) - 1))
    assert_equal "$(omitted)" \
        "2 towers are cut at ▲, with 700 (70.00%) above the cut; fg-svg --maxheight=0 draws every row"
    assert_equal "$(value '//*[@id="cuts"]/path[1]/title')" \
        "Cut after f$last: $((200 - last)) more rows, with 600 (60.00%)"
    assert_contains "$(value '//*[@id="cuts"]/path[1]/@d')" " $(($(box "f$last" rect/@y) - 1))l"
    draw --icicle --height 20 --maxheight 500 in.folded
    assert_contains "$(omitted)" "cut at ▼, with 700 (70.00%) below the cut"
    assert_contains "$(value '//*[@id="cuts"]/path[1]/@d')" " $(($(box "f$last" rect/@y) + 20))l"
}

@test "a differential gives the weight that is cut from each pane" {
    { tower f 200 60 50 && tower g 200 7 0; } | draw -q -
    assert_contains "$(omitted)" "with 50 (100%) above the cut, and 7 gone since before;"
}

@test "--maxheight=0 draws every row" {
    { tower f 200 1 && tower g 3 999; } | draw --maxheight=0 -
    assert_equal "$(rows) $(box f1 rect/@height) $(omitted)" "201 17 "
}

@test "rows shrink before a wide tower is cut, unless their height was given" {
    tower f 70 1 >in.folded
    draw in.folded
    assert_equal "$(rows) $(box f70 text) $(omitted)" "71 f70 "
    assert_between "$(value /svg/@height)" 1100 1200
    draw --height 18 in.folded
    assert_equal "$(box f1 rect/@height)" 17
    assert_contains "$(omitted)" "1 tower is cut"
}

@test "hairlines do not set the height, unless a height is given or little would be saved" {
    { tower f 30 999 && tower hair 50 1; } >in.folded
    draw in.folded
    assert_equal "$(rows)" 34
    assert_contains "$(value '//*[@id="cuts"]/path/@d')" "l 3.5 -6 3.5 6z"
    draw --maxheight 1200 in.folded
    assert_equal "$(rows) $(omitted)" "51 "
    { tower f 30 999 && tower hair 40 1; } | draw -
    assert_equal "$(rows) $(omitted)" "41 "
}

@test "frames past a cut are not counted as too narrow" {
    { tower f 200 100000 && tower rare 3 1; } | draw -
    assert_contains "$(omitted)" "3 frames are too narrow to draw · 1 tower is cut"
}

@test "a limit that cannot be met leaves two rows, and a warning" {
    tower f 9 1 >in.folded
    run -0 draw --maxheight 50 in.folded
    assert_contains "$output" "more than the 50 of --maxheight"
    assert_equal "$(rows)" 2
}
