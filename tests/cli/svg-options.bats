#!/usr/bin/env bats
# The options of flamegraph.pl, and ours beside them.

load common
load svg

MARKED=$'java;start;com/acme/Kiln.fire_[j];com/acme/Pot.dip_[i];write;vfs_write_[k] 3\njava;start;gc::sweep 1'

@test "a flamegraph.pl command line works, with abbreviations and single dashes" {
    draw --color=java -title 'Kiln' --sub=Firing --height 24 --fontt Verdana --fontsize 13.5 \
        --fontwidth 0.6 --countn=ms --namet=Method: --bgcolors grey --hash --notes 'a <b> --> c' \
        --encoding UTF-8 --minwidth=0.5 - <<<"$MARKED"
    assert_equal "$(words title)" Kiln
    assert_equal "$(value /svg/@font-family) $(value '//*[@id="frames"]/@font-size')" "Verdana,sans-serif 13.5"
    assert_equal "$(box start rect/@height) $(value //desc)" "23 a <b> --> c"
    assert_contains "$(box start title)" "total 4 ms"
}

@test "marks colour a frame and leave its name" {
    draw --colors=kind - <<<"$MARKED"
    assert_equal "$(box vfs_write text) $(hue com/acme/Kiln.fire)" "vfs_write green"
    assert_contains "$(box vfs_write title)" $'\nkernel'
    assert_contains "$(words legend)" "native kernel JIT inlined"
}

@test "--colors=kind on unmarked input points to fg-fold --all" {
    run -0 draw --colors=kind "$FG_CASES/folded-crlf.in"
    assert_contains "$output" "fg-fold --all"
    assert_contains "$(words legend)" "fg-fold --all"
}

@test "each palette has its hue" {
    for pair in hot:red io:blue red:red green:green blue:blue purple:blue orange:red yellow:red \
        java:red js:red perl:red chain:blue; do
        draw --colors="${pair%:*}" - <<<'kiln 1'
        assert_equal "${pair%:*}:$(hue kiln)" "$pair"
    done
    for palette in mem wakeup aqua; do
        draw --colors="$palette" - <<<'kiln 1'
        [[ $(hue kiln) != red ]]
    done
    run -2 fg-svg --colors=plaid - <<<'kiln 1'
    assert_contains "$output" "'plaid' is not one of"
}

@test "the language palettes know their languages without marks" {
    draw --colors=java - <<<'main;org.pot.Wheel.spin 1'
    assert_equal "$(hue org.pot.Wheel.spin)" green
    draw --colors=js - <<<'main;JS:spin /srv/pot.js:1:2 1'
    assert_equal "$(hue 'JS:spin /srv/pot.js:1:2')" green
    draw --colors=perl - <<<'main;Perl_pp_add 1'
    assert_equal "$(hue Perl_pp_add)" green
}

@test "in a chain graph the frames after -- are the waker's, and separators are grey" {
    draw --colors=chain - <<<'kiln;read;-;schedule;--;read;oven 1'
    [[ $(box read rect/@fill) != "$(box read rect/@fill 2)" ]]
    assert_equal "$(box - rect/@fill) $(box -- rect/@fill)" "#aaa49c #aaa49c"
    assert_contains "$(words legend)" "the thread that woke it"
}

@test "--colors=package names the largest packages" {
    draw --colors=package - <<<$'main;com/acme/a/Kiln.fire;java/util/Map.get 5\nmain;std::vector<int>::at 1'
    assert_contains "$(words legend)" "other com/acme java/util std"
    assert_equal "$(hue java/util/Map.get)" blue
}

@test "--highlight counts nested matches once, and frames too narrow to draw" {
    draw --highlight '^fire' --minwidth 10% - <<<$'kiln;fire;fire2 50\nkiln;trim 45\nkiln;rare;fire 5'
    assert_contains "$(words legend)" "55.00% in or under ^fire"
    assert_equal "$(box fire rect/@fill) $(box rare title)" "#2fd6a3 "
    run -0 draw --highlight absent - <<<'kiln 1'
    assert_contains "$output" "no frame matches 'absent'"
    run -2 draw --highlight '(' - <<<'kiln 1'
    assert_contains "$output" "bad pattern '('"
}

@test "--total widens the whole, and --factor scales exactly" {
    draw --total 800 --factor 0.001 --countname s "$FG_CASES/folded-crlf.in"
    assert_contains "$(box glaze title)" "total 300 ms (0.3 s), 37.50%"
    assert_between "$(box kiln rect/@width)" 499 500
    run -0 draw --total 10 "$FG_CASES/folded-crlf.in"
    assert_contains "$output" "--total is less"
    run -2 draw --factor 1000 "$FG_CASES/huge-counts.in"
    assert_contains "$output" "2^64-1"
}

@test "--factor without --countname does not keep a unit that is no longer true" {
    draw --factor 2 - <<<$'# fg v=1 unit=us 0\nkiln 7'
    assert_equal "$(words subtitle)" "Total 14 (unit not known)"
}

@test "--random varies the shades of one name, the same way each time" {
    draw --random - <<<$'a;copy 1\nb;copy 1'
    [[ $(box copy rect/@fill) != "$(box copy rect/@fill 2)" ]]
    fg-svg --no-script --width 1032 --random - <<<$'a;copy 1\nb;copy 1' | cmp - out.svg
}

@test "--cp keeps colours in flamegraph.pl's file" {
    echo 'Pot::operator->->rgb(1,2,255)' >palette.map
    draw --cp --colors=green - <<<'kiln;Pot::operator-> 1'
    assert_equal "$(box 'Pot::operator->' rect/@fill)" "#0102ff"
    draw --cp --colors=red - <<<'kiln;trim 1'
    assert_equal "$(hue kiln) $(hue trim) $(wc -l <palette.map)" "green red 3"
    echo nonsense >>palette.map
    run -2 draw --cp - <<<'kiln 1'
    assert_contains "$output" "palette.map:4"
}

@test "--nameattr gives links, tooltips and looks" {
    printf 'glaze\thref=https://example.org/?a=1&b="2"\tclass=hot\tg_extra=opacity="0.5"\r\ntrim\ttitle=<Trim>\n' >attributes
    draw --nameattr attributes "$FG_CASES/folded-crlf.in"
    assert_equal "$(box glaze @href) $(box glaze @target)" 'https://example.org/?a=1&b="2" _top'
    assert_equal "$(box glaze @class) $(box glaze @opacity)" "hot 0.5"
    assert_equal "$(value '//*[@id="frames"]/g[text="trim"]/title')" "<Trim>"
}

@test "--nameattr cannot add script" {
    printf 'glaze\t%s\n' $'href=JavaScript:alert(1)\tonclick=alert(1)\tid=x" onload="alert(1)' \
        $'g_extra=onmouseover="alert(1)" stroke="url(alert)"\ta_extra=><script>alert(1)</script>' >attributes
    printf 'trim\t%s\n' $'href= java\x01script:alert(1)\ttarget="><script>alert(1)' >>attributes
    printf 'kiln\thref=data:text/html,alert(1)\tclass=a\tg_extra=class="b"\n' >>attributes
    run -0 draw --nameattr attributes "$FG_CASES/folded-crlf.in"
    assert_contains "$output" "attributes:1: href is unknown or could run script"
    assert_contains "$output" "attributes:2: something in g_extra is unknown"
    refute_contains "$(cat out.svg)" alert
    run -2 draw --nameattr <(echo glaze) "$FG_CASES/folded-crlf.in"
    assert_contains "$output" ":1: a tab"
}

@test "any bytes in any option stay text" {
    hostile=$'"\'></style></svg><script>]]>--\x01\xff&'
    draw --title "$hostile" --subtitle "$hostile" --notes "$hostile" --fonttype "$hostile" \
        --countname "$hostile" --nametype "$hostile" --highlight '<script>|"' -q - <<<'kiln 1'
    assert_equal "$(value 'count(//script)')" 0
}

@test "--encoding converts the names" {
    draw --encoding ISO-8859-1 - <<<$'gla\xe7ure 1'
    assert_equal "$(box glaçure text)" glaçure
    run -2 draw --encoding Klingon - <<<'kiln 1'
    assert_contains "$output" "'Klingon' is not known"
}

@test "--bgcolors takes a name or a colour, and a dark one gets light words" {
    draw --bgcolors '#101018' - <<<'kiln 1'
    assert_equal "$(value '//*[@id="background"]/@fill') $(value /svg/@fill)" "#101018 #f5f0e8"
    run -2 draw --bgcolors '#0x1234' - <<<'kiln 1'
    assert_contains "$output" "--bgcolors"
}

@test "--no-legend and --no-script leave those out, and nothing else" {
    draw --no-legend "$FG_CASES/folded-crlf.in"
    assert_equal "$(words legend)$(value 'count(//script)')" 0
    fg-svg --width 1032 --no-legend "$FG_CASES/folded-crlf.in" >full.svg
    sed '/^<metadata id="fg-settings"/,/<\/script>$/d' full.svg | cmp - out.svg
    grep -q '^<script' full.svg
}

@test "a large font gets taller rows, a factor may have an exponent, and marks do not hide a match" {
    draw --fontsize 20 --factor 1e-3 --highlight '^write$' - <<<'kiln;write_[k] 5000'
    assert_equal "$(box write text) $(box write rect/@height) $(box write rect/@fill)" "write 29 #2fd6a3"
    assert_contains "$(box write title)" "total 5,"
}

# same_picture WORDS PLAIN-WORDS: two command lines, as the shell reads them, draw alike.
same_picture() {
    eval "fg-svg -q $1 in.folded" >first.svg || fail "refused: $1"
    eval "fg-svg -q $2 in.folded" | cmp -s first.svg - || fail "'$1' is not '$2'"
}

# same_pictures: each line of the input is WORDS|PLAIN-WORDS.
same_pictures() {
    printf '%s\n' 'kiln;glaze 300' 'kiln;trim 100' >in.folded
    while IFS='|' read -r words plain; do
        same_picture "$words" "$plain"
    done
}

@test "an option may be spelled in any way that Getopt::Long takes" {
    same_pictures <<'END'
--i|--inverted
-i|--inverted
+inverted|--inverted
--s Firing|--subtitle Firing
-s=Firing|--subtitle Firing
--no Kept|--notes Kept
-Title Kiln --WIDTH=900|--title Kiln --width 900
+w=900 --No-Legend|--width 900 --no-legend
--title --i|--title=--i
-ti +I --|--title=+I
--hash --random|--hash
--ic --hi trim|--icicle --highlight trim
END
}

@test "our own letters, operands and mistakes are still read as such" {
    echo 'kiln 1' | tee ./+kiln ./+quiet >./--I
    fg-svg -qoout.svg +kiln +quiet -- --I
    assert_contains "$(box kiln title)" "total 3"
    run -0 fg-svg -h
    assert_contains "$output" --inverted
    run -2 fg-svg --FONT x +kiln
    assert_contains "$output" "could be --fonttype or --fontsize or --fontwidth"
    run -2 fg-svg --nohash +kiln
    assert_contains "$output" "unknown option --nohash"
}

@test "a number may be written in any way that Perl reads" {
    same_pictures <<'END'
--total 1e3|--total 1000
--total 1.5E+3|--total 1500
--total ' +1000.'|--total 1000
--total 1.8446744073709551615e19|--total 18446744073709551615
--width +0900|--width 900
--width 1_000 --height +2_0|--width 1000 --height 20
--fontsize .9e1 --fontwidth 5e-1|--fontsize 9 --fontwidth 0.5
--minwidth .5|--minwidth 0.5
--minwidth 30.%|--minwidth 30%
--factor 1_000|--factor 1000
END
    for words in total=1,000 total=1e total=1e20 total=. width=2.5e1 width=-900 factor=0; do
        run -2 fg-svg "--$words" in.folded
        assert_contains "$output" "--${words%=*}: '${words#*=}' is not"
    done
}

@test "an empty value means the default" {
    for option in colors bgcolors title subtitle notes countname nametype total encoding nameattr \
        fonttype; do
        printf '%s\n' "--$option=|" "--$option ''|"
    done | same_pictures
    same_picture '--colors io --colors=' ''
}

@test "a small factor keeps all its digits" {
    draw --factor 9.5367431640625e-7 --countname MiB - <<<'kiln 3145728'
    assert_contains "$(box kiln title)" "total 3 MiB,"
    draw --factor 9.31322574615478515625e-10 --countname GiB - <<<'kiln 1610612736'
    assert_contains "$(box kiln title)" "total 1.5 GiB,"
    draw --factor 1e-12 --countname T - <<<'kiln 2500000000000'
    assert_contains "$(box kiln title)" "total 2.5 T,"
    for factor in 1e-19 1000000000.5 0.5x; do
        run -2 fg-svg --factor "$factor" - <<<'kiln 1'
        assert_contains "$output" "'$factor' is not a number from 1e-18 to 1e9"
    done
}
