# bats file_tags=slow
# Node.js's package managers, in a lived-in home.

load ../lab/helpers
load ../lab/home

@test "npm: everyday commands give what they give outside" {
    lived_in_home npm
    no_canary_inside
    same_as_outside npm
}
