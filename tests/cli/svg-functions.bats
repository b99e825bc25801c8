#!/usr/bin/env bats
# The list of the functions with the most self time.

load common
load svg

# cells CLASS: that cell of each entry.
cells() {
    sed -n "s/^.*<text class=\"$1\"[^>]*>\([^<]*\)<.*/\1/p" out.svg | paste -sd '|'
}

# entry N PART
entry() {
    value "(//*[@id='functions']//g[title])[$1]/$2"
}

@test "a function that is scattered over boxes too narrow to draw comes first" {
    {
        seq -f 'kiln;caller%g;copy 1' 30000
        printf 'kiln;%s\n' 'fire 29000' 'cool 21000' 'vent 20000'
    } >in.folded
    draw in.folded
    assert_equal "$(box copy title)" ""
    assert_equal "$(words functions): $(cells name)" "Most self weight: copy|fire|cool|vent"
    assert_equal "$(cells share) $(entry 1 'text[2]')" "30.00%|29.00%|21.00%|20.00% 30,000"
    assert_equal "$(entry 2 'rect/@fill')" "$(box fire rect/@fill)"
}

@test "the amounts are fg-top's, with waits, in either direction and in time order" {
    awk 'BEGIN {
        print "# fg v=1 mode=wall 0"
        split("|;[blocked]|;read_[k];[blocked]|;[runnable]|;read_[k]", ends, "|")
        for (i = 1; i <= 200; i++)
            print "kiln;f" i % 7 ";f" i * i % 13 ends[i % 5 + 1], i % 9 + 1
    }' >in.folded
    fg-top --format=csv --min 0 in.folded >top.csv
    expected=$(awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
        $at["self"] > 0 { print $at["name"], $at["self"] }' top.csv | sort)
    assert_contains "$expected" 'read_[k] '
    fg-filter --reverse in.folded >reversed.folded
    for arguments in in.folded '--reverse in.folded' '--flamechart in.folded' reversed.folded; do
        # shellcheck disable=SC2086
        draw --functions 100 $arguments
        assert_equal "$(paste -d ' ' <(cells name | tr '|' '\n') <(cells amount | tr '|' '\n') | sort)" \
            "$expected"
    done
}

@test "there are eight, in two columns, or in one if the picture is narrow" {
    for i in {10..40}; do echo "kiln;f$i $i"; done >in.folded
    draw --width 1200 in.folded
    assert_equal "$(cells name)" "f40|f39|f38|f37|f36|f35|f34|f33"
    assert_equal "$(entry 5 text/@y)" "$(entry 1 text/@y)"
    draw --width 375 in.folded
    assert_equal "$(entry 5 text/@x)" "$(entry 1 text/@x)"
    draw --functions=2 in.folded
    assert_equal "$(cells name)" "f40|f39"
    draw --functions=0 in.folded
    assert_equal "$(value 'count(//*[@id="functions"])')" 0
}

@test "a long name is elided, and is whole in the tooltip" {
    name='oven::Kiln<std::vector<Pot, std::allocator<Pot> >, Glaze>::fire'
    draw --width 375 - <<<"$name 5"
    assert_equal "$(entry 1 'text[3]')" "oven::Kiln<…>::fire"
    assert_equal "$(entry 1 title)" "$name"$'\nself 5, 100%'
}

@test "shares and amounts follow --total, --factor and --countname" {
    draw --total 20 --factor 3 --countname pots - <<<'kiln;fire 5'
    assert_equal "$(cells share) $(cells amount)" "25.00% 15 pots"
}

@test "a differential lists the greatest changes, in the colours of its key" {
    draw -q - <<<$'kiln;same 500 500\nkiln;fire 100 300\nkiln;glaze 300 0\nkiln;trim 100 200'
    assert_equal "$(cells name) $(cells share)" "glaze|fire|trim −30.00%|+20.00%|+10.00%"
    assert_equal "$(entry 2 title)" $'fire\nself 100 → 300, +200 (+200.00%)'
    assert_equal "$(entry 1 rect/@fill)" "$(value '//text[.="shrank"]/preceding::rect[1]/@fill')"
    assert_equal "$(entry 2 rect/@fill)" "$(value '//text[.="grew"]/preceding::rect[1]/@fill')"
    draw -q - <<<'kiln;same 500 500'
    assert_equal "$(value 'count(//*[@id="functions"])')" 0
}

@test "a wall-clock profile's bars are divided by state, in the colours of its key" {
    draw - <<<$'# fg v=1 mode=wall unit=us 0\nread 1\nread;[runnable] 1\nread;[blocked] 2'
    assert_equal "$(words functions): $(cells amount)" "Most self time: 4 us"
    band=1
    for state in blocked 'waiting for a CPU' 'on a CPU'; do
        assert_equal "$(entry 1 "rect[$band]/@fill")" \
            "$(value "//text[.='$state']/preceding::rect[1]/@fill")"
        band=$((band + 1))
    done
}

@test "the new options leave older abbreviations as they were" {
    draw -m 1 --fa 2 --fl --no-l --hi kiln - <<<'kiln 1'
    assert_contains "$(box kiln title)" "total 2"
}
