# Drafts, with both methods.

# both FUNCTION: with an overlay, and with a copy.
both() {
    for method in auto copy; do
        echo "with $method"
        user_config "DRAFT_METHOD = $method"
        "$1"
        lab_teardown
        lab_setup
    done
}

# draft SCRIPT [OPTION...]
draft() {
    run -0 jail --draft "${@:2}" bash -ec "$1"
    [[ ${method-} != auto ]] || never_says 'is a copy'
}

# outside SCRIPT: as the user, with no jail.
outside() {
    as_user bash -ec "$1"
}

# A repository with one commit, of the 40 lines of `text` and of `other`.
new_repository() {
    user_file "$USER_HOME/.gitconfig" '[user]' name=T email=t@example.org '[init]' defaultBranch=main
    outside 'git init -q; seq 40 >text; echo old >other; git add .; git commit -qm first'
}

# adds NAME: prints a script that commits a new file, with its name as the subject.
adds() {
    echo "echo $1 >$1; git add $1; git commit -qm $1"
}

subjects() {
    as_user git log --format=%s "$@" -- | sort | xargs
}

# is_sound [STATUS]: git finds no damage, and `git status` gives these lines, joined by spaces.
is_sound() {
    as_user git fsck --strict --no-dangling
    [[ -z $(find .git -name '*.lock') ]]
    diff <(echo "${1-}") <(as_user git status --porcelain | paste -sd ' ')
}

draft_ids() {
    ls "$STATE/drafts"
}
