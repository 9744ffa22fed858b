# Links, hooks and repositories that point elsewhere: `load ../lab/pointers`.

# user_link TARGET PATH
user_link() {
    as_user mkdir -p "$(dirname "$2")"
    as_user ln -sfn "$1" "$2"
}

# root_link TARGET PATH: until the end of the test.
root_link() {
    mkdir -p "$(dirname "$2")"
    ln -s "$1" "$2"
    defer rm "$2"
}

# claude_runs [OPTION...] SCRIPT: in a jail with claude's state.
claude_runs() {
    jail --set SUPPRESS_AGENT_WARNINGS=all --agent claude "${@:1:$#-1}" bash -c "${*: -1}"
}

# hook_settings COMMAND [MEMBERS...]
hook_settings() {
    echo "{\"hooks\": {\"PreToolUse\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"$1\"}]}]}${2:+, ${*:2}}}"
}

claude_hook() {
    user_file "$USER_HOME/.claude/settings.json" "$(hook_settings "$@")"
}

# make_repository DIR: with one commit, in which `file` says "committed".
make_repository() {
    user_file "$1/file" committed
    as_user git config --global user.name Tester
    as_user git config --global user.email tester@example.org
    as_user git -C "$1" init -q
    as_user git -C "$1" add -A
    as_user git -C "$1" commit -qm first
}
