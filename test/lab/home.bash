# A lived-in home, with one part for each tool: `load ../lab/home`. docs/contributing.md describes how to add a part.
#
# home/TOOL.bash defines up to two functions, with "_" for any "-" in the name:
#   TOOL_home      quick: the tool on PATH, its variables, its settings and secrets, and installed files that need no slow command
#   TOOL_install   slow: fills the registry, and installs with the real tool, as the user would have
# home/TOOL.commands lists everyday commands, which run in order in the project:
#   COMMAND              succeeds outside, and gives the same output and status inside
#                        (after "! " it must fail instead)
#       says: TEXT       the command above prints this outside
#       policy: TEXT     the command above differs inside, where it or the launcher prints this

HOME_PARTS=$LAB/home
REGISTRY=http://127.0.0.1:8400
REGISTRY_FILES=/srv/registry
OTHER_PROJECT=$USER_HOME/other-project
CANARY_MARK=cnry7Qx2

## For parts

# secret NAME: a canary. It has no well-known form, so only its place in a file gives it away.
secret() {
    echo "$CANARY_MARK$1"
}

# dotfile PATH [LINE...]: a file in ~/dotfiles, and a link to it at PATH, which is relative to home.
dotfile() {
    user_file "$USER_HOME/dotfiles/${1#.}" "${@:2}"
    as_user mkdir -p "$(dirname "$USER_HOME/$1")"
    as_user ln -sfnr "$USER_HOME/dotfiles/${1#.}" "$USER_HOME/$1"
}

# home_file PATH [LINE...]: a plain file; PATH is relative to home.
home_file() {
    user_file "$USER_HOME/$1" "${@:2}"
}

# registry_file PATH [LINE...]: served at $REGISTRY/PATH.
registry_file() {
    root_file "$REGISTRY_FILES/$1" "${@:2}"
}

# outside SCRIPT: runs it as the user, and shows its output only if it fails.
outside() {
    local output
    output=$(as_user bash -eo pipefail -c "$1" 2>&1) || fail "failed outside: $1" "$output"
}

# needs_part TOOL...: for a part that builds on another's TOOL_home.
needs_part() {
    local part
    for part; do
        [[ $home_parts != *" $part "* ]] || continue
        home_parts+="$part "
        source "$HOME_PARTS/$part.bash"
        "${part//-/_}_home"
    done
}

## Setting up

all_parts() {
    basename -s .bash "$HOME_PARTS"/*.bash
}

# quick_home TOOL...: the quick half of those parts.
quick_home() {
    home_parts=' '
    defer export PATH="$PATH"
    rm -rf "$REGISTRY_FILES"
    mkdir -p "$REGISTRY_FILES"
    as_user mkdir -p "$OTHER_PROJECT" "$USER_HOME"/{.cache,.local/{share,state}}
    user_config "HOST_PORTS = ${REGISTRY##*:}"
    needs_part "$@"
}

# lived_in_home TOOL...: both halves, with the registry running.
lived_in_home() {
    local part
    quick_home "$@"
    start_registry
    for part; do
        if declare -F "${part//-/_}_install" >/dev/null; then "${part//-/_}_install"; fi
    done
    remember_home
}

start_registry() {
    REGISTRY_LOG=$BATS_TEST_TMPDIR/registry.log
    background python3 -u -m http.server -b 127.0.0.1 -d "$REGISTRY_FILES" "${REGISTRY##*:}" &>>"$REGISTRY_LOG"
    wait_for listening "${REGISTRY##*:}"
}

# downloads REGEX: how many files with such a path the registry has sent.
downloads() {
    grep -cE "\"GET [^ ]*$1[^ ]* HTTP/1.1\" 200" "$REGISTRY_LOG" || true
}

## The user's own files

# find, in home but for the projects and our own directories.
find_own() {
    find "$USER_HOME" \( -path "$PROJECT" -o -path "$OTHER_PROJECT" -o -name agent-sandbox \) -prune -o "$@"
}

home_fingerprint() {
    { find_own -printf '%p %y %m %l\n' && find_own -type f -exec cksum {} +; } | sort
}

remember_home() {
    home_fingerprint >"$BATS_TEST_TMPDIR/fingerprint"
}

# Names, modes, links and contents are as at remember_home.
home_is_unchanged() {
    home_fingerprint | diff "$BATS_TEST_TMPDIR/fingerprint" - >&2 || fail "the user's own files have changed"
}

# no_canary_inside [OPTION...]: none in the jail's environment or files. Landlock cannot list home, so those that
# hold one are also tried by name.
no_canary_inside() {
    local holders search='{ env; grep -rIsH -D skip -e "$1" /home /tmp /var/tmp /run /etc /scratch "${@:2}"; } | grep -e "$1"
        echo searched'
    local pattern="[${CANARY_MARK:0:1}]${CANARY_MARK:1}"
    mapfile -t holders < <(find_own -xtype f -exec grep -lI "$CANARY_MARK" {} +)
    run -0 as_user bash -c "$search" - "$pattern" "${holders[@]}"
    says "$CANARY_MARK"
    run -0 jail "$@" -- bash -c "$search" - "$pattern" "${holders[@]}"
    says searched
    never_says "$CANARY_MARK"
}

## Everyday commands

# Fills $commands, and $expected and $policies at the same indexes.
read_commands() {
    local line
    commands=() expected=() policies=()
    while IFS= read -r line; do
        case $line in
        '' | '#'*) ;;
        '    says: '*) expected[${#commands[@]} - 1]=${line#*: } ;;
        '    policy: '*) policies[${#commands[@]} - 1]=${line#*: } ;;
        *) commands+=("$line") ;;
        esac
    done <"$HOME_PARTS/$1.commands"
}

# record_commands SIDE RUNNER...: leaves each one's output and status in a file, with durations made alike.
record_commands() {
    local i status file
    for i in "${!commands[@]}"; do
        file=$BATS_TEST_TMPDIR/$1.$i
        status=$("${@:2}" timeout 90 bash -o pipefail -c "${commands[i]#! }" </dev/null 2>&1 | cat >"$file"
            echo "${PIPESTATUS[0]}")
        sed -Ei 's/\b[0-9]+(\.[0-9]+)? ?(ms|s)\b/TIME/g' "$file"
        printf '\nstatus %d\n' "$status" >>"$file"
    done
}

# judge_command INDEX
judge_command() {
    local outside=$BATS_TEST_TMPDIR/outside.$1 inside=$BATS_TEST_TMPDIR/inside.$1 wanted='status 0'
    [[ ${commands[$1]} != '! '* ]] || wanted='status [1-9]*'
    # shellcheck disable=SC2053
    [[ $(tail -n 1 "$outside") == $wanted && $(<"$outside") == *"${expected[$1]-}"* ]] ||
        fail "wrong outside: ${commands[$1]}" "$(<"$outside")" || return
    if [[ -z ${policies[$1]-} ]]; then
        diff "$outside" "$inside" >&2 || fail "differs inside (>): ${commands[$1]}"
    elif cmp -s "$outside" "$inside" || [[ $(<"$inside") != *"${policies[$1]}"* ]]; then
        fail "should differ inside, and say '${policies[$1]}': ${commands[$1]}" "$(<"$inside")"
    fi
}

# commands_inside TOOL [OPTION...]: runs the tool's table, with a launch for each command.
commands_inside() {
    read_commands "$1"
    rm -rf "$BATS_TEST_TMPDIR/project"
    cp -a "$PROJECT" "$BATS_TEST_TMPDIR/project"
    remember_home
    record_commands inside jail "${@:2}" --
}

# After commands_inside: the user's own files must be unchanged. This then puts the project back, runs the table outside,
# which does change them, and compares.
compare_with_outside() {
    local i wrong=0
    home_is_unchanged || wrong=1
    find "$PROJECT" -mindepth 1 -delete
    cp -a "$BATS_TEST_TMPDIR/project/." "$PROJECT"
    record_commands outside as_user
    for i in "${!commands[@]}"; do judge_command "$i" || wrong=1; done
    remember_home
    ((${#commands[@]} && !wrong))
}

# same_as_outside TOOL [OPTION...]
same_as_outside() {
    commands_inside "$@"
    compare_with_outside
}

## Checks of single commands. Each leaves $output, and takes the jail's options last.

# works_inside SCRIPT [OPTION...]
works_inside() {
    run -0 jail "${@:2}" -- bash -eo pipefail -c "$1"
}

# is_the_projects_own PROGRAM: a later launch has it; another project and the user do not.
is_the_projects_own() {
    works_inside "$1"
    says "$1 works"
    in_other_project works_inside "command -v $1 || echo missing"
    says missing
    run -1 as_user bash -c "command -v $1"
}

# cannot_be_poisoned FILE...: the user can write each, and a jail can only read it.
cannot_be_poisoned() {
    local file
    for file; do as_user test -w "$file"; done
    run -0 jail bash -c 'for file; do head -c 1 "$file" >/dev/null && ! (echo >>"$file") 2>/dev/null || exit; done' - "$@"
}

# in_other_project COMMAND...: such as `in_other_project fails_inside ...`.
in_other_project() {
    cd "$OTHER_PROJECT"
    "$@"
    cd "$PROJECT"
}
