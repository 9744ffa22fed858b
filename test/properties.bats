# bats file_tags=slow
# Random rules against real jails. LAB_SEED picks others.

load lab/helpers

@test "no user configuration gets past an admin's rule" {
    [[ -c /dev/fuse ]] || skip "needs /dev/fuse"
    export SITE_NAME=canary
    run ! as_user random-policies clamp "${LAB_SEED:-1}" 20
    says AssertionError
    admin_config "EXTRA_BLOCKED_PATHS += $SCRATCH/tree/a/b" "DENIED_WRITABLE_PATHS += $SCRATCH/tree/b/a" \
        'BLOCKED_ENV_VARS += SITE_NAME' 'DEVICES_BLACKLIST += /dev/fuse' 'NETWORK_FILTER_MODE = filtered'
    as_user random-policies clamp "${LAB_SEED:-1}" 300
}

@test "the order of rules never changes the view" {
    as_user random-policies order "${LAB_SEED:-1}" 200
}

@test "explain agrees with a real jail" {
    as_user random-policies explain "${LAB_SEED:-1}" 200
}
