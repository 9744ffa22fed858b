# Merges files that changed on both sides. Standard input has a number N and a path for each; $work has N.real, N.draft
# and perhaps N.base. A missing base is taken from the commit that was checked out when the draft began, which the view
# $work/view-I has for the Ith argument, a git directory. A clean merge is left in N.merged.

tops=() dirs=() commits=()

find_commits() {
    local number=0 dir top commit
    for dir; do
        use_repository "$dir"
        open_view "$work/view-$number"
        if top=$(work_tree_of "$common") && commit=$(in_view "$work/view-$number" rev-parse -q --verify HEAD); then
            tops+=("$top") dirs+=("$common") commits+=("$commit")
        fi
        number=$((number + 1))
    done
    unset GIT_DIR
}

# The innermost repository is the one that tracks the path.
committed_version() {
    local path=$project/$1 best='' i
    for i in "${!tops[@]}"; do
        [[ $path == "${tops[i]}"/* && (-z $best || ${tops[i]} == "${tops[best]}"/*) ]] && best=$i
    done
    [[ $best ]] && GIT_DIR=${dirs[best]} git cat-file blob "${commits[best]}:${path#"${tops[best]}"/}" 2>/dev/null
}

find_commits "$@"
must cd "$work"
while read -r -d ' ' number && IFS= read -r -d '' path; do
    if [[ ! -e $number.base ]] && ! committed_version "$path" >"$number.base"; then
        must rm "$number.base"
    elif [[ -e $number.draft ]] && git merge-file -p "$number".{real,base,draft} >result 2>/dev/null; then
        must mv result "$number.merged"
    fi
done
exit 0
