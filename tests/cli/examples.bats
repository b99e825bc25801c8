#!/usr/bin/env bats
# The examples for systemd.
# bats file_tags=plain

load common

EXAMPLES=$FG_ROOT/scripts/examples

@test "systemd has no complaint about the example unit" {
    need systemd-analyze
    cp "$EXAMPLES/fg-profile@.service" .
    run -0 systemd-analyze verify --man=no --recursive-errors=no ./fg-profile@kiln.service
    refute_contains "$output" fg-profile@
}

# start_unit INSTANCE CGROUP: runs the unit's command as systemd would, where the service has that
# cgroup. Each program that it calls writes its arguments to a file.
start_unit() {
    mkdir -p bin
    for program in systemctl fg-record fg-fold; do
        printf '#!/bin/sh\nprintf "%%s\\n" "$@" >%s.arguments\n' "$program" >"bin/$program"
    done
    echo 'cat cgroup' >>bin/systemctl
    chmod +x bin/*
    printf '%s\n' "$2" >cgroup

    local line words
    line=$(sed -n '/^ExecStart=/,/[^\\]$/p' "$EXAMPLES/fg-profile@.service" | sed 's/\\$//' | tr '\n' ' ')
    eval "words=(${line#ExecStart=})"
    words=("${words[@]//%i/$1}")
    words=("${words[@]//%%/%}")
    PATH=$PWD/bin:$PATH "${words[@]//\$\$/\$}"
}

@test "the example unit records the cgroup that systemd names, whatever its slice" {
    while read -r instance cgroup; do
        start_unit "$instance" "$cgroup"
        assert_equal "$(tail -1 systemctl.arguments)" "$instance.service"
        assert_equal "$(tail -2 fg-record.arguments)" "-G"$'\n'"$cgroup"
        assert_equal "$(tail -1 fg-fold.arguments)" "/var/lib/fg-profile/$instance/%F/%H%M%S.folded.zst"
    done <<'END'
kiln /system.slice/kiln.service
kiln /shop.slice/shop-web.slice/kiln.service
my-db@15-main /system.slice/system-my\x2ddb.slice/my-db@15-main.service
my-db@a\x2db /system.slice/system-my\x2ddb.slice/my-db@a\x2db.service
END
}

@test "the example unit fails, to be tried again, while the service is not running" {
    run -1 start_unit kiln ''
    assert_equal "$output" "kiln.service is not running"
    [[ ! -e fg-record.arguments ]]
}

@test "the example retention rule removes old profiles and keeps new ones" {
    need systemd-tmpfiles
    ((EUID == 0)) || skip "the rule names root as the owner"
    day=root/var/lib/fg-profile/kiln/2026-03-01
    mkdir -p "$day" root/etc
    cp /etc/passwd /etc/group root/etc
    touch "$day/new.folded.zst"
    touch -d '15 days ago' "$day/old.folded.zst"
    systemd-tmpfiles --root="$PWD/root" --clean "$EXAMPLES/fg-profile.conf"
    assert_equal "$(ls "$day")" new.folded.zst
}
