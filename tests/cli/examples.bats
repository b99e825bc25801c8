#!/usr/bin/env bats
# The examples for systemd.

load common

EXAMPLES=$FG_ROOT/scripts/examples

@test "systemd has no complaint about the example unit" {
    need systemd-analyze
    cp "$EXAMPLES/fg-profile@.service" .
    run -0 systemd-analyze verify --man=no --recursive-errors=no ./fg-profile@kiln.service
    refute_contains "$output" fg-profile@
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
