# Three-way merges of trees and of the index. They never touch the work tree, in which secrets are masked.

tree_of() {
    if [[ $1 ]]; then echo "$1"; else git hash-object -t tree /dev/null; fi
}

# Every commit descends from the empty one, which stands for an unborn branch.
is_ancestor() {
    [[ -z $1 ]] || { [[ $2 ]] && git merge-base --is-ancestor "$1" "$2" 2>/dev/null; }
}

# Reads one record of a raw diff into `before` and `after`, each a mode and an object, and `kind` and `path`.
read_change() {
    local old_mode new_mode old new
    IFS=' ' read -r -d '' old_mode new_mode old new kind && IFS= read -r -d '' path || return
    before="${old_mode#:} $old" after="$new_mode $new"
}

# merge_entries BASE OURS THEIRS: prints the mode and object of the merged file, or fails.
merge_entries() {
    local entry number=0 mode=${2% *} object
    for entry; do
        [[ $entry == 100* ]] && git cat-file blob "${entry#* }" >"$work/side-$number" || return
        number=$((number + 1))
    done
    [[ $mode != "${1% *}" ]] || mode=${3% *}
    git merge-file "$work"/side-{1,0,2} 2>/dev/null && object=$(git hash-object -w --no-filters "$work/side-1") &&
        echo "$mode $object"
}

# Whether a new file at that path would displace one of merge_into_index's files or directories.
is_in_the_way() {
    local path=$1
    [[ -z ${our_dirs[/$path]-} ]] || return 0
    while [[ $path == */* ]]; do
        path=${path%/*}
        [[ ${ours[/$path]-0} == 0* ]] || return 0
    done
    return 1
}

# merge_into_index BASE THEIRS: makes the changes between those two in the index, all at once. Where the index has a
# change of its own that does not merge, it is kept, and the path is listed in `clashes`. A second call changes nothing.
merge_into_index() {
    local base before after kind path
    local -A ours=() our_dirs=()
    base=$(tree_of "$1") clashes=()
    must git diff-index --cached --ignore-submodules=none --ita-invisible-in-index -z "$base" -- >"$work/ours"
    must git diff-tree -r --ignore-submodules=none -z "$base" "$(tree_of "$2")" -- >"$work/theirs"
    while read_change; do
        ours[/$path]=$after
        while [[ $kind != D && $path == */* ]]; do path=${path%/*} our_dirs[/$path]=1; done
    done <"$work/ours"
    while read_change; do
        if [[ ${ours[/$path]-} == "$after" ]]; then
            continue
        elif [[ ${ours[/$path]-} ]]; then
            after=$(merge_entries "$before" "${ours[/$path]}" "$after")
        elif [[ $kind == A ]] && is_in_the_way "$path"; then
            after=
        fi
        if [[ $after ]]; then printf '%s\t%s\0' "$after" "$path"; else clashes+=("$path"); fi
    done <"$work/theirs" >"$work/entries"
    [[ ! -s $work/entries ]] || must git update-index -z --index-info <"$work/entries"
}

# Makes a scratch index with that commit's files the current one. The caller declares GIT_INDEX_FILE local.
use_scratch_index() {
    export GIT_INDEX_FILE=$work/index
    must rm -f "$GIT_INDEX_FILE"
    must git -c core.splitIndex=false -c core.sparseCheckout=false read-tree "$(tree_of "$1")"
}

# merge_commits OURS THEIRS MESSAGE: prints a new merge commit. Fails if a person has to decide anything.
merge_commits() {
    local base role GIT_INDEX_FILE
    base=$(git merge-base --all "$1" "$2") && [[ $base != *$'\n'* ]] || return
    use_scratch_index "$1"
    merge_into_index "$base" "$2"
    ((${#clashes[@]} == 0)) || return
    for role in AUTHOR COMMITTER; do
        git var "GIT_${role}_IDENT" &>/dev/null ||
            export "GIT_${role}_NAME=$(git log -1 --format=%cn "$2")" "GIT_${role}_EMAIL=$(git log -1 --format=%ce "$2")"
    done
    git commit-tree --no-gpg-sign -p "$1" -p "$2" -m "$3" "$(must git write-tree)"
}
