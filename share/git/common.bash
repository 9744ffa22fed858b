# The start of every script that agent-sandbox-ctl runs in a jail. A script begins in the project, finds its input in
# $work, and answers on standard output with NUL-terminated words.
set -u -o pipefail
shopt -s nullglob
export PATH=/usr/local/bin:/usr/bin:/bin:$PATH LC_ALL=C GIT_NO_REPLACE_OBJECTS=1 GIT_NO_LAZY_FETCH=1 GIT_OPTIONAL_LOCKS=0
project=$PWD
work=${TMPDIR:-/tmp}/agent-sandbox-git

type -P git >/dev/null || {
    echo 'git is not installed' >&2
    exit 1
}
# shellcheck disable=SC2046
unset $(git rev-parse --local-env-vars)
settings=(-c core.hooksPath=/dev/null -c core.fsmonitor= -c gc.auto=0 -c protocol.allow=never -c log.showSignature=false)

git() {
    command git "${settings[@]}" "$@"
}

# Ends the whole script if the command fails, also from within a pipeline or a command substitution.
trap 'exit 1' USR1
must() {
    "$@" && return
    kill -USR1 $$
    exit 1
}

answer() {
    printf '%s\0' "$@"
}

# Makes that git directory, relative to the project, the current one.
use_repository() {
    local key
    common=$project/$1
    export GIT_DIR=$common
    while IFS= read -r -d '' key; do
        settings+=(-c "$key=")
    done < <(git config -z --name-only --get-regexp '^filter\..*\.(clean|smudge|process|required)$')
}

# Prints the work tree of a git directory, or of a linked worktree's directory in it. Fails unless it is in the project.
work_tree_of() {
    local dir=$1 top
    if [[ -e $dir/commondir ]]; then
        top=$(<"$dir/gitdir") && top=${top%/.git}
    elif ! top=$(git config --file "$dir/config" core.worktree); then
        [[ $dir == */.git ]] && top=..
    fi || return
    top=$(cd "$dir" && cd -P -- "$top" 2>/dev/null && echo "$PWD") && [[ $top/ == "$project"/* ]] && echo "$top"
}

# A view is a directory with only the references of the current repository at some time. This lets git read it.
open_view() {
    local view=$1 key value file
    must mkdir -p "$view/refs"
    {
        echo '[core] repositoryformatversion = 1'
        git config --file "$common/config" --get-regexp '^extensions\.(objectformat|refstorage)$' |
            while read -r key value; do echo "[extensions] ${key#*.} = $value"; done
    } >"$view/config"
    [[ -f $view/HEAD ]] || echo 'ref: refs/heads/none' >"$view/HEAD"
    for file in "$view"/worktrees/*/; do
        echo ../.. >"$file/commondir"
    done
    # An overlay holds only the parts of a split index or a reftable that the draft wrote.
    for file in "$common"/{,worktrees/*/}{sharedindex.*,reftable/*.ref}; do
        key=$view${file#"$common"}
        [[ -e $key || ! -d ${key%/*} ]] || ln -s "$file" "$key"
    done
}

# in_view VIEW ARGUMENT...: runs git on a view, with the real objects.
in_view() {
    GIT_DIR=$1 GIT_OBJECT_DIRECTORY=$common/objects git "${@:2}"
}
