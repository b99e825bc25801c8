# shellcheck shell=bash disable=SC2034
# For the tests of CRuby's frames, with tests/workloads/bakery.rb: load it after jit.

# Sets RUBIES to the list in $FG_RUBY, or else to the one on PATH. RUBY is the first.
need_rubies() {
    local ruby check='exit RUBY_ENGINE == "ruby" && RUBY_VERSION.match?(/^(3|4\.0)\./)'
    RUBIES=()
    for ruby in ${FG_RUBY:-ruby}; do
        ! "$ruby" --disable-gems -e "$check" 2>/dev/null || RUBIES+=("$(command -v "$ruby")")
    done
    ((${#RUBIES[@]} > 0)) || skip "there is no Ruby 3.0 to 4.0; set FG_RUBY"
    RUBY=${RUBIES[0]}
    cp "$WORKLOADS/bakery.rb" .
}

has_yjit() {
    "$1" --disable-gems --yjit -e 'exit RubyVM::YJIT.enabled?' 2>/dev/null
}

# Every call between the methods of bakery.rb. A block counts as its method, with a + for each level.
RUBY_CALLS='<main>:main <main>:<module:Bakery> main:main+ main:cpu_seconds main:start_threads
    main+:split main+:forms main+:brief main+:extension main+:callback main+:reload main+:garbage
    main+:fibers main+:deep main+:nap main+:doze split:heavy split:light heavy:heavy+ heavy+:knead
    split:cpu_seconds
    light:knead forms:glaze forms:match forms:knead glaze:knead match:match+ match+:match++
    match++:knead forms:a_method_whose_name_is_too_long_to_lie_within_a_slot_of_forty_bytes
    a_method_whose_name_is_too_long_to_lie_within_a_slot_of_forty_bytes:knead
    brief:rye brief:oat rye:rye_inner rye_inner:rye_leaf oat:oat_inner oat_inner:oat_inner+
    oat_inner+:oat_leaf extension:extension+ extension+:knead reload:bake_rye reload:bake_oat
    bake_rye:knead bake_oat:knead fibers+:fibers++ fibers++:in_first_fiber fibers++:in_second_fiber
    in_first_fiber:knead in_second_fiber:knead deep:descend descend:descend+ descend+:descend
    descend:knead start_threads+:compress start_threads+:rest compress:compress+
    <module:Bakery>:<module:Kneading> <module:Bakery>:<class:Oven> <module:Bakery>:<module:Brief>'

# assert_ruby_calls_are_real FOLDED: nothing in bakery.rb has a caller there that never calls it, no
# method in C has the other's caller, and no recipe has the name of the one that it replaced.
assert_ruby_calls_are_real() {
    CALLS=$RUBY_CALLS awk -F ';' '
        BEGIN { for (at = split(ENVIRON["CALLS"], calls, " "); at > 0; at--) real[calls[at]] }
        /^# / { next }
        /bake_rye.*oat_recipe|bake_oat.*rye_recipe|Brief\.rye.*#fdiv|Brief\.oat.*Integer#to_s/ {
            print "a stale frame: " $0
            wrong = 1
        }
        {
            caller = ""
            for (at = 2; at <= NF; at++) {
                callee = $at
                if (!sub(/:\/[^:]*bakery\.rb.*/, "", callee)) continue
                depth = callee ~ /^rb::block in/ ? "+" : callee ~ /^rb::block \(2/ ? "++" : ""
                sub(/^rb::/, "", callee)
                sub(/.*[#. ]/, "", callee)
                callee = callee depth
                if (caller != "" && !((caller ":" callee) in real)) {
                    print caller " never calls " callee ": " $0
                    wrong = 1
                }
                caller = callee
            }
        }
        END { exit wrong }' "$1" >&2
}

# ruby_stack NAME...: a pattern for those frames of bakery.rb, each called by the last.
ruby_stack() {
    printf ';rb::%s:/[^;]*bakery\\.rb' "$@"
}

# Up to a scene. Array#each is a method in C, or one that is built in.
RUBY_START="$(ruby_stack '<main>' Object#main);rb::Array#each$(ruby_stack 'block in Object#main')"
RUBY_KNEAD=$(ruby_stack Bakery::Kneading#knead)
RUBY_HEAVY="$RUBY_START$(ruby_stack Object#split Bakery::Oven#heavy);rb::Array#each"
RUBY_HEAVY+="$(ruby_stack 'block in Bakery::Oven#heavy')$RUBY_KNEAD"
RUBY_LIGHT="$RUBY_START$(ruby_stack Object#split 'Bakery::Oven\.light')$RUBY_KNEAD"
