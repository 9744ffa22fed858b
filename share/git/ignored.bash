# Answers with those of the paths on standard input that git ignores. $work/rules has the .gitignore files that count.

must cd "$work"
must mkdir -p rules top
if dir=$(git -C "$project" rev-parse --absolute-git-dir 2>/dev/null); then
    prefix=$(git -C "$project" rev-parse --show-prefix)
else
    dir=$work/empty prefix=
    must git init -q --bare --template= "$dir"
fi

# The project may be a subdirectory of the work tree, whose upper rules count too.
must mkdir -p "top/$prefix"
must cp -RT rules "top/$prefix"
above=$project
while [[ $prefix == */* ]]; do
    [[ $above == "$project" ]] && must cd "top/$prefix" && up=.
    above=${above%/*} prefix=${prefix#*/} up+=/..
    [[ ! -f $above/.gitignore ]] || must cp "$above/.gitignore" "$up"
done
[[ $above != "$project" ]] || must cd top

# Status 1 means that nothing is ignored.
GIT_DIR=$dir GIT_WORK_TREE=$work/top git -c core.bare=false check-ignore --no-index -z --stdin >"$work/ignored" || (($? == 1)) || exit
[[ -s $work/ignored ]] || exit 0

# A file that git tracks is not ignored, whatever the rules say.
: >"$work/tracked"
[[ $dir == "$work/empty" ]] || must git -C "$project" ls-files -z >"$work/tracked"
must sort -z -o "$work/ignored" "$work/ignored"
must sed -z 's:^:./:' "$work/tracked" | must sort -z | must comm -z -13 - "$work/ignored"
