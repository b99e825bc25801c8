#!/usr/bin/env bats
# Which JSON is taken for which format, and how the rest is refused.

load common
load reports

# refused DOCUMENT MESSAGE: on one line, on many, and below a banner.
refused() {
    echo "$1" >compact
    sed 's/[[{]/&\n  /g; s/,"/,\n  "/g' compact >indented
    { echo '$ cat' && cat indented; } >below
    local file
    for file in compact indented below; do
        run -2 --separate-stderr fg-fold "$file"
        assert_equal "$output" ""
        assert_contains "${stderr:?}" "$file: this is $2"
    done
}

@test "other profilers' JSON is refused by name" {
    refused '{"format":"profileJSONWithSymbolicationTable,1"}' "a profile of Cleopatra"
    refused '{"label":"","frames":[],"profile":{"meta":{"stackwalk":1}}}' "a recording from the old Performance panel"
    refused '{"snapshot":{"meta":{"node_fields":["type"]}},"nodes":[9,1]}' "a V8 heap snapshot"
    refused '{"code":[{"name":"/bin/node","type":"SHARED_LIB"}]}' "a preprocessed log of node --prof"
    refused '{"version":1,"recording":{"instrumentTypes":[]}}' "a timeline recording of Safari"
    refused '{"version":1.2,"mode":"cpu","missed_samples":0,"frames":{}}' "a profile of Ruby's stackprof"
    refused '{"program":"kiln","rts_arguments":["-pj"],"initial_capabilities":0}' "a JSON profile of GHC"
    refused '{"dhatFileVersion":2,"mode":"heap"}' "a heap profile of DHAT"
    refused '{"result":[{"scriptId":"1","functions":[{"functionName":"f","ranges":[]}]}]}' "V8's code coverage"
    refused '{"version":3,"sources":["a.ts"],"mappings":"AAAA"}' "a source map"
}

@test "JSON that only has a profile's words, in other places, is no profile" {
    local document
    for document in '{"nodes":[{"id":1,"label":"kiln"}],"edges":[]}' '{"head":{"ref":"main"},"number":7}' \
        '[{"site":"well","ph":7}]' '{"errors":[{"functionName":"f","callFrame":{"line":3}}]}' \
        '{"slider":{"startValue":0},"shared":true,"frames":[]}' '{"note":"\"timeDeltas\": 1"}' \
        '{"homepage":"https://www.speedscope.app/file-format-schema.json"}'; do
        refused "$document" "JSON in a format that is not read"
    done
}

@test "JSON with no members, and a stream of documents, are named as JSON" {
    local document
    for document in '{}' '[]' '[1,2]' '["a"]' $'{"level":30}\n{"level":40}\n{"level":50}'; do
        run -2 fg-fold <<<"$document"
        assert_contains "$output" "JSON in a format that is not read"
    done
}

@test "text with a line of JSON in it is not called JSON" {
    run -2 fg-fold <<<$'Dear reader,\n{"a":"b"}\nis what the kiln said.'
    refute_contains "$output" "this is JSON"
}

@test "members may come in any order" {
    need python3
    local file
    for file in "$FG_ROOT"/tests/fuzz/seeds/{v8,speedscope}.json; do
        python3 -c 'import json, sys
print(json.dumps(json.load(sys.stdin, object_pairs_hook=lambda pairs: dict(pairs[::-1]))))' <"$file" >reversed
        cmp <(fg-fold --srcline reversed) <(fg-fold --srcline "$file")
    done
}

@test "a syntax error before a profile's members is reported with its position" {
    run -2 fg-fold <<<'{"version":?,"timeDeltas":[]}'
    assert_contains "$output" ":1: bad JSON at byte 12"
}

# bats test_tags=plain
@test "the command offered for node's preprocessed log converts it" {
    need node
    hide_native_symbols
    node --prof --no-logfile-per-isolate --logfile=log \
        -e 'function glaze() { let s = 1; for (let i = 0; i < 2e7; i++) s = (s * 3 + i) % 1009; return s; } glaze()'
    node --prof-process --preprocess log >FILE
    run -2 fg-fold FILE
    sh -c "${output#*convert it: }" >out
    assert_equal "$(total out)" "$(node -p 'String(JSON.parse(fs.readFileSync("FILE")).ticks.length)')"
    grep -q glaze out
}
