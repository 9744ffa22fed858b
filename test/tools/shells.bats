# bats file_tags=slow
# Shells and editors in a home whose dotfiles are links.

load ../lab/helpers
load ../lab/home

setup() {
    lab_setup
    require zsh fish
    lived_in_home shell
}

@test "bash, zsh and fish are set up as outside" {
    same_as_outside shell
}

@test "no secret of theirs is inside, on any back end" {
    for backend in bwrap firejail landlock; do no_canary_inside --backend $backend; done
}

@test "a launch in that home prints one line" {
    run -0 as_user agent-sandbox true
    run -0 as_user agent-sandbox true
    ((${#lines[@]} == 1))
}
