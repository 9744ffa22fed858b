# Brings a draft's objects, references, stashes and staged changes into the real repositories. It can be run again after
# any interruption. The arguments are the draft's short id and the git directories. For the Nth, $work/N holds:
#
#   objects   the draft's objects
#   base      a view of the references when the draft began, unless that was not recorded
#   draft     a view of the references and the index in the draft
#   own       the part of that view which the draft holds itself
#
# Standard input has "quiet" or "conflict", and a path, for each change. The answers are pairs:
#
#   done TEXT       what was done
#   conflict TEXT   what was not, and what the user can type
#   held PATH       a file of commits that are not checked out; $work/committed has its committed version

tag=draft-$1
declare -A changed=() base=() draft=() real=() checked_out=()

tell() {
    answer "$1" "${label:+in $label, }$2"
}

# The draft chose these names, and the user will paste our advice into a shell.
quoted() {
    printf %q "$1"
}

short() {
    local name=${1#refs/heads/}
    quoted "${name#refs/}"
}

# The objects are repacked, so git computes each one's name anew, and none replaces an object that the project has.
bring_objects() {
    local count unpack=(unpack-objects -q)
    GIT_DIR=$views/draft GIT_OBJECT_DIRECTORY=$views/objects must git cat-file --batch-all-objects --batch-check='%(objectname)' >"$work/all"
    # Git claims to have the empty tree even where it is not stored, but fsck wants it stored.
    if grep -qx "$(tree_of '')" "$work/all"; then must git hash-object -w -t tree /dev/null >/dev/null; fi
    must in_view "$views/draft" cat-file --batch-check <"$work/all" | must sed -n 's/ missing$//p' >"$work/new"
    count=$(wc -l <"$work/new")
    ((count)) || return 0
    ((count < 100)) || unpack=(index-pack --stdin)
    GIT_DIR=$views/draft GIT_OBJECT_DIRECTORY=$views/objects must git pack-objects -q --stdout <"$work/new" |
        must git "${unpack[@]}" >/dev/null
}

# In an overlay, a loose reference of the project's can hide a newer value that the draft has packed.
uncover_packed_refs() {
    local object ref
    [[ -f $views/own/packed-refs ]] || return 0
    while read -r object ref; do
        [[ $ref == refs/* && $ref != *..* && -f $views/draft/$ref && ! -e $views/own/$ref ]] || continue
        grep -qsxF "$object $ref" "$views/base/packed-refs" || must rm "$views/draft/$ref"
    done <"$views/own/packed-refs"
}

# read_refs ARRAY GIT_DIR
read_refs() {
    local object ref target
    must in_view "$2" for-each-ref --format='%(objectname) %(refname) %(symref)' >"$work/refs"
    while read -r object ref target; do
        [[ $target || $ref =~ ^refs/(stash$|bisect/|rewritten/|worktree/) ]] || printf -v "$1[\$ref]" %s "$object"
    done <"$work/refs"
}

# Without a record of the start, a reference that only the draft has changed still has its first value.
guess_base() {
    local ref
    for ref in "${!real[@]}"; do
        [[ ${changed[/$repository/$ref]-} != quiet || ! -f $common/$ref ]] || base[$ref]=${real[$ref]}
    done
}

is_whole() {
    git rev-list --quiet --objects "$1" --not --all 2>/dev/null
}

# Prints what to do with one of the draft's references: nothing, set, merge, aside or broken. "outside" means that the
# draft only saw a value that the project had for a while.
judge() {
    local ref=$1 new=${draft[$1]} old=${base[$1]-} now=${real[$1]-}
    if [[ $new == "$old" || $new == "$now" ]]; then
        echo nothing
    elif ! is_whole "$new"; then
        echo broken
    elif [[ -z $now ]]; then
        echo set
    elif [[ $ref == refs/remotes/* ]]; then
        if [[ $now == "$old" ]] || is_ancestor "$now" "$new"; then echo set; else echo nothing; fi
    elif [[ $ref == refs/tags/* ]] || { [[ $old ]] && is_ancestor "$new" "$old"; }; then
        echo aside
    elif is_ancestor "$new" "$now"; then
        echo nothing
    elif [[ $(git rev-list -g "$ref" -- 2>/dev/null) == *$new* ]]; then
        echo outside
    elif is_ancestor "$old" "$new" && ! is_ancestor "$old" "$now"; then
        echo aside # it would bring back commits that were taken off the branch outside
    elif is_ancestor "$now" "$new"; then
        echo set
    elif is_ancestor "$old" "$new"; then
        echo merge
    else
        echo aside # the draft has rewritten commits of the project's
    fi
}

# set_ref REF OBJECT: git refuses if the reference has changed since we read it.
set_ref() {
    git update-ref -m "agent-sandbox: apply $tag" "$1" "$2" "${real[$1]-}" && real[$1]=$2
}

# put_aside REF OBJECT REASON
put_aside() {
    local ref=$1 object=$2 name side number='' advice
    name=${ref#refs/*/} && name=${name//[^A-Za-z0-9._]/-} && name=${name#"${name%%[^-]*}"}.$tag && name=${name#.}
    [[ $ref == refs/tags/* ]] && side=refs/tags/$name || side=refs/heads/$name
    while [[ ${real[$side$number]-$object} != "$object" ]]; do number=$((${number:-1} + 1)); done
    name+=$number
    [[ ${real[$side$number]-} ]] || must set_ref "$side$number" "$object"
    advice="is the branch $name. To merge it: git merge $name"
    [[ $ref != refs/heads/* || ${checked_out[$ref]-} ]] || advice="${advice%%: *}: git switch $(short "$ref") && git merge $name"
    is_ancestor "${base[$ref]-}" "$object" || advice+="; to take it instead of yours: git reset --keep $name"
    [[ $ref != refs/tags/* ]] || advice="is the tag $name"
    tell conflict "$(short "$ref") $3, so the draft's $advice"
}

# Why a reference cannot simply be moved.
divergence() {
    if [[ ${real[$1]-} == "${base[$1]-}" ]]; then echo 'was rewritten in the draft'; else echo 'has changed in the project too'; fi
}

# bring_ref REF VERDICT
bring_ref() {
    local ref=$1 new=${draft[$1]} action=fast-forwarded
    [[ ${real[$ref]-} ]] || action=created
    case $2 in
    broken) tell conflict "$(short "$ref") stays in the draft, as it needs objects that the project no longer has" ;;
    merge | aside) put_aside "$ref" "$new" "$(divergence "$ref")" ;;
    set)
        if ! set_ref "$ref" "$new"; then
            put_aside "$ref" "$new" 'could not be written'
        elif [[ $ref != refs/remotes/* ]]; then
            tell 'done' "$action $(short "$ref") at ${new::12}"
        fi
        ;;
    esac
}

# A reference goes only if the project has not moved it, and another one keeps its commits.
delete_ref() {
    local ref=$1 now=${real[$1]} option=-D verb=branch
    if [[ $now == "${base[$ref]}" && -z ${checked_out[$ref]-} && $(git cat-file -t "$now") == commit &&
        $(git for-each-ref --count=2 --contains "$now" --format=x refs/heads refs/tags refs/remotes) == x?x ]]; then
        must git update-ref -d "$ref" "$now"
        [[ $ref == refs/remotes/* ]] || tell 'done' "deleted $(short "$ref"), which was at ${now::12}"
    elif [[ $ref == refs/heads/* || $ref == refs/tags/* ]]; then
        [[ $ref == refs/heads/* ]] || option=-d verb=tag
        tell conflict "the draft deleted $(short "$ref"), which is kept as it is in use or may hold your work. To delete it: git $verb $option $(quoted "${ref#refs/*/}")"
    fi
}

# Stashes are only added. One that the draft dropped is still the user's.
bring_stashes() {
    local known entries=() i object
    known=$(git rev-list -g refs/stash -- 2>/dev/null; in_view "$views/base" rev-list -g refs/stash -- 2>/dev/null)
    mapfile -t entries < <(in_view "$views/draft" log -g --format='%H %gs' refs/stash -- 2>/dev/null)
    for ((i = ${#entries[@]} - 1; i >= 0; i--)); do
        object=${entries[i]%% *}
        if [[ $known == *$object* ]]; then
            continue
        elif is_whole "$object"; then
            must git update-ref --create-reflog -m "${entries[i]#* }" refs/stash "$object"
            tell 'done' "added the stash '${entries[i]#* }'"
        else
            tell conflict "a stash stays in the draft, as it needs objects that the project no longer has"
        fi
    done
}

# The branch that HEAD names in that git directory or view, or HEAD if it is detached.
head_of() {
    in_view "$1" symbolic-ref -q HEAD 2>/dev/null || echo HEAD
}

commit_of() {
    in_view "$1" rev-parse -q --verify HEAD 2>/dev/null
}

is_unfinished() {
    local name
    for name in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply sequencer; do
        [[ ! -e $1/$name ]] || return 0
    done
    return 1
}

# A branch that is being rebased counts too, although HEAD is detached meanwhile.
find_checked_out() {
    local dir file
    [[ $(git config --bool core.bare) == true ]] && checkouts=() || checkouts=("$common")
    for file in "$common"/worktrees/*/HEAD; do checkouts+=("${file%/HEAD}"); done
    for dir in ${checkouts[@]+"${checkouts[@]}"}; do
        checked_out[$(head_of "$dir")]=$dir
        for file in "$dir"/rebase-*/head-name; do checked_out[$(<"$file")]=rebase; done
    done
}

# The functions from here to bring_checkout share its variables.

# The index is written before the reference. If we are killed in between, the next run completes the move.
move_index() {
    local path
    merge_into_index "$1" "$2"
    for path in ${clashes[@]+"${clashes[@]}"}; do
        tell conflict "your staged version of $path is kept, and would undo the draft's commit. To unstage it: git restore --staged -- $(quoted "$path")"
    done
}

# Whether HEAD can go where the draft's went, with nothing of the project's left behind, once its branch is at $1.
can_switch() {
    [[ $draft_head != "$head" || ($head == HEAD && $draft_commit != "$1") ]] || return
    [[ $head == "$base_head" && -z $is_busy && ($draft_head != "$base_head" || $draft_commit != "$base_commit") ]] || return
    if [[ $draft_head == HEAD ]]; then
        is_whole "$draft_commit"
    else
        [[ ${real[$draft_head]-} == "$draft_commit" && -z ${checked_out[$draft_head]-} ]]
    fi || return
    is_ancestor "$1" "$draft_commit" && return
    if [[ $head == HEAD ]]; then
        [[ $1 == "$base_commit" && $(git for-each-ref --count=1 --contains "$1") ]]
    else
        [[ $1 == "$base_commit" || $1 == "${draft[$head]-}" ]]
    fi
}

# The work tree gets the draft's files, so the branch moves only if those files belong to it.
bring_current_branch() {
    local new=${draft[$head]} merged
    verdict=$(judge "$head")
    if [[ $verdict != set && $verdict != merge ]]; then
        bring_ref "$head" "$verdict"
    elif [[ $is_busy ]]; then
        put_aside "$head" "$new" "$is_busy"
    elif [[ $verdict == set ]] && { [[ $draft_head == "$head" ]] || can_switch "$new"; }; then
        move_index "$commit" "$new"
        must set_ref "$head" "$new"
        tell 'done' "fast-forwarded $(short "$head") to ${new::12}"
        commit=$new
    elif [[ $draft_head == "$head" ]] && merged=$(merge_commits "$commit" "$new" "Merge $tag into $(short "$head")"); then
        move_index "$commit" "$merged"
        must set_ref "$head" "$merged"
        tell 'done' "$(short "$head") had new commits on both sides, and they are merged in ${merged::12}"
        commit=$merged
    elif [[ $verdict == set ]]; then
        put_aside "$head" "$new" 'is checked out here but not in the draft'
    else
        put_aside "$head" "$new" "$(divergence "$head")"
    fi
}

switch_head() {
    move_index "$commit" "$draft_commit"
    if [[ $draft_head == HEAD ]]; then
        must git update-ref --no-deref -m "agent-sandbox: apply $tag" HEAD "$draft_commit"
        tell 'done' "HEAD is detached at ${draft_commit::12}, as in the draft"
    else
        must git symbolic-ref -m "agent-sandbox: apply $tag" HEAD "$draft_head"
        tell 'done' "switched to $(short "$draft_head"), as in the draft"
    fi
    unset 'checked_out[$head]'
    checked_out[$draft_head]=$GIT_DIR head=$draft_head commit=$draft_commit
}

# If the project's index has changed too, what was staged there at the start may have been unstaged since. Then only the
# files that the draft changed are staged.
bring_staged() {
    local index=${changed[/$repository$place/index]-} before after kind path staged
    [[ $index && -f $views/own$place/index && -z $is_busy ]] || return 0
    must in_view "$views/draft$place" diff-index --cached --ita-invisible-in-index -z "$(tree_of "$draft_commit")" -- >"$work/staged"
    while read_change; do
        [[ $kind != U && ($index == quiet || ${changed[$prefix/$path]-}) ]] && printf '%s\t%s\0' "$after" "$path"
    done <"$work/staged" >"$work/entries"
    [[ -s $work/entries ]] || return 0
    staged=$(use_scratch_index "$draft_commit" && git update-index -z --index-info <"$work/entries" && git write-tree) &&
        merge_into_index "$draft_commit" "$staged"
}

# If the files of these commits were in the work tree already, git would refuse to merge them.
hold_committed_files() {
    local before after kind path GIT_INDEX_FILE
    git diff-tree -r -z "$(tree_of "$base_commit")" "$(tree_of "$draft_commit")" -- >"$work/theirs" || return 0
    : >"$work/paths"
    while read_change; do
        answer held "$prefix/$path"
        [[ $kind == D ]] || printf '%s\0' "$path" >>"$work/paths"
    done <"$work/theirs"
    use_scratch_index "$draft_commit"
    git checkout-index -f -z --stdin --prefix="$work/committed$prefix/" <"$work/paths"
}

has_arrived() {
    [[ $draft_commit == "$commit" || $draft_commit == "$base_commit" || ($verdict == outside && $draft_head == "$head") ]] ||
        { is_ancestor "$draft_commit" "$commit" && ! is_ancestor "$draft_commit" "$base_commit"; }
}

tell_where_commits_are() {
    local name
    name=$(short "$draft_head")
    if [[ $draft_head == HEAD ]]; then
        put_aside detached "$draft_commit" 'HEAD cannot be followed here'
    elif [[ $draft_head != "$head" && ${real[$draft_head]-} == "$draft_commit" ]]; then
        tell conflict "the draft worked on the branch $name, which is not checked out here. To merge it: git merge $name"
    elif [[ $draft_head != "$head" ]]; then
        tell conflict "the files that the draft committed on $name are left out, as that branch is not checked out here"
    fi
}

read_heads() {
    head=$(head_of "$GIT_DIR") commit=$(commit_of "$GIT_DIR")
    draft_head=$(head_of "$views/draft$place") draft_commit=$(commit_of "$views/draft$place")
    if [[ -f $views/base$place/HEAD ]]; then
        base_head=$(head_of "$views/base$place") base_commit=$(commit_of "$views/base$place")
    else
        [[ ${changed[/$repository$place/HEAD]-} == quiet ]] && base_head=$head || base_head=$draft_head
        base_commit=${base[$base_head]-$(git merge-base "$commit" "$draft_commit" 2>/dev/null)}
    fi
    # An overlay that never wrote HEAD follows a switch that is made outside.
    if [[ ! -e $views/own$place/HEAD && $draft_head == "$base_head" && $draft_commit == "$base_commit" && $head != "$base_head" &&
        ${draft[$head]-} && ${draft[$head]} != "${base[$head]-}" ]]; then
        draft_head=$head draft_commit=${draft[$head]} base_head=$head
        base_commit=${base[$head]-$(git merge-base "$commit" "$draft_commit")}
    fi
}

# Brings the branch, HEAD and index of one work tree.
bring_checkout() {
    local -x GIT_DIR=$1 GIT_WORK_TREE
    local place=${1#"$common"} prefix head commit draft_head draft_commit base_head base_commit is_busy='' verdict=nothing top
    if ! top=$(work_tree_of "$1") || [[ ! -f $views/draft$place/HEAD ]]; then
        head=$(head_of "$1") is_busy='is checked out in another worktree'
        [[ -z ${draft[$head]-} ]] || bring_current_branch
        return 0
    fi
    GIT_WORK_TREE=$top prefix=${top#"$project"}
    must cd "$top"
    read_heads
    if is_unfinished "$1" || [[ $(git ls-files -u) ]]; then is_busy='has an unfinished merge or rebase here'; fi
    if is_unfinished "$views/own$place" && [[ -z $is_busy ]]; then
        is_busy='has an unfinished merge or rebase in the draft'
        tell conflict "the draft is in the middle of a merge or rebase, which stays there. To finish it: agent-sandbox --draft=${tag#draft-}"
    fi
    [[ -z ${draft[$head]-} ]] || bring_current_branch
    if can_switch "$commit"; then switch_head; fi
    if has_arrived; then
        bring_staged
    else
        tell_where_commits_are
        hold_committed_files
    fi
}

bring_repository() {
    local repository=$1 views=$2 label=${1%.git} checkouts dir ref
    base=() draft=() real=() checked_out=()
    use_repository "$repository"
    [[ -f $views/own/shallow ]] && local -x GIT_SHALLOW_FILE=$views/own/shallow
    [[ $label == */ || -z $label ]] && label=${label%/} || label=$repository
    open_view "$views/draft"
    bring_objects
    uncover_packed_refs
    read_refs real "$common"
    read_refs draft "$views/draft"
    if [[ -d $views/base ]]; then open_view "$views/base" && read_refs base "$views/base"; else guess_base; fi
    find_checked_out
    for ref in "${!draft[@]}"; do
        [[ ${draft[$ref]} == "${base[$ref]-}" || ${draft[$ref]} == "${real[$ref]-}" ]] && continue
        case ${checked_out[$ref]-} in
        '') bring_ref "$ref" "$(judge "$ref")" ;;
        rebase) put_aside "$ref" "${draft[$ref]}" 'is being rebased here' ;;
        esac
    done
    for dir in ${checkouts[@]+"${checkouts[@]}"}; do bring_checkout "$dir"; done
    bring_stashes
    for ref in "${!base[@]}"; do
        [[ ${draft[$ref]-} || -z ${real[$ref]-} ]] || delete_ref "$ref"
    done
}

while IFS= read -r -d '' state && IFS= read -r -d '' path; do changed[/$path]=$state; done
shift
number=0
for dir; do bring_repository "$dir" "$work/$((number++))"; done
exit 0
