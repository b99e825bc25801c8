# shellcheck shell=bash disable=SC2034
# For the tests of PHP: load it after record.

PHP=${FG_PHP:-php}

# What callers.php ends each of its stacks with.
WORK='Kiln.work;Kiln.heavy;Kiln.spin'

php_version() {
    "$PHP" -n -r 'echo PHP_VERSION_ID;'
}

need_php() {
    need "$PHP"
    (($(php_version) >= 80000)) || skip "$PHP is older than PHP 8; set FG_PHP"
    PHP=$(command -v "$PHP")
}

# Sets OPCACHE and JIT to the options that turn those on.
need_opcache() {
    OPCACHE=(-d opcache.enable_cli=1 -d opcache.file_update_protection=0)
    (($(php_version) >= 80500)) || OPCACHE+=(-d zend_extension=opcache)
    JIT=("${OPCACHE[@]}" -d opcache.jit_buffer_size=16M)
    "$PHP" -n "${OPCACHE[@]}" -m | grep -qx 'Zend OPcache' || skip "$PHP has no opcache"
}

# php_stacks STREAM: folded, with no kernel frames, and with neither "php::" nor paths in the names.
php_stacks() {
    awk '/kernel.kallsyms/ { is_kernel = 1; next } !(is_kernel && /^  /) { print } { is_kernel = 0 }' "$1" |
        fg-fold -q 2>/dev/null | sed -E 's/php::(([^;:]|::|:[0-9])*)(:\/[^;:]*\.php)?/\1/g'
}

# has_php_stacks STREAM PATTERN...
has_php_stacks() {
    local pattern
    [[ -f $1 ]] || return
    php_stacks "$1" >stacks
    for pattern in "${@:2}"; do
        grep -qE -e "$pattern" stacks || return
    done
}

# impossible_calls STREAM: the pairs of PHP frames in it that churn.calls does not allow.
impossible_calls() {
    fg-fold -q "$1" | awk 'NR == FNR { for (i = 2; i <= NF; i++) allowed[$1 " " $i] = 1; next }
        {
            sub(/ [0-9]+$/, "")
            count = split($0, frames, ";")
            caller = frames[2] == "[truncated]" ? "" : "root"
            for (i = 2; i <= count; i++) {
                if (!sub(/^php::/, "", frames[i])) continue
                sub(/:\/.*/, "", frames[i])
                call = caller " " frames[i]
                if (caller != "" && call != "root {main}" && !(call in allowed)) print call
                caller = frames[i]
            }
        }' "$WORKLOADS/churn.calls" - | sort -u
}
