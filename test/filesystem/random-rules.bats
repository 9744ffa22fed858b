# bats file_tags=slow
# seconds: 120
# Random rules against real jails. LAB_SEED picks others.

load ../lab/helpers

@test "the order of rules never changes the view" {
    as_user random-policies order "${LAB_SEED:-1}" 200
}

@test "explain agrees with a real jail" {
    as_user random-policies explain "${LAB_SEED:-1}" 200
}
