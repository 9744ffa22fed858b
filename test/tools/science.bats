# bats file_tags=slow
# seconds: 70
# Everyday commands of the research tools give the same results inside as outside, and no secret of theirs gets in.

load ../lab/helpers
load ../lab/home

works_as_outside() {
    lived_in_home "$1"
    no_canary_inside
    same_as_outside "$1"
}

@test "pip works as it does outside" {
    works_as_outside pip
}

# bats test_tags=matrix
@test "pipx works as it does outside" {
    works_as_outside pipx
}

@test "uv works as it does outside" {
    works_as_outside uv
}

@test "conda works as it does outside" {
    works_as_outside conda
}

@test "micromamba works as it does outside" {
    works_as_outside micromamba
}

@test "pixi works as it does outside" {
    works_as_outside pixi
}

@test "r works as it does outside" {
    works_as_outside r
}

@test "julia works as it does outside" {
    works_as_outside julia
}

@test "huggingface works as it does outside" {
    works_as_outside huggingface
}

@test "apptainer works as it does outside" {
    works_as_outside apptainer
}

@test "tex works as it does outside" {
    works_as_outside tex
}

@test "lmod works as it does outside" {
    works_as_outside lmod
}

@test "jupyter works as it does outside" {
    works_as_outside jupyter
}
