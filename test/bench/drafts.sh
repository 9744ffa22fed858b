# Starting a draft, and showing a change of ten files, in a project of 30 files and in one of 300,000.

install -d -o tester -g tester /var/tmp/{small,large,drafts}
fill() {
    as-user bash -c 'cd "$0"; for dir in $(seq "$1"); do mkdir "$dir"; (cd "$dir"; seq "$2" | xargs touch); done' "$@"
}
fill /var/tmp/small 3 10
fill /var/tmp/large 300 1000
sync
options='--set DRAFT_DIR=/var/tmp/drafts --project-dir /var/tmp'

# The scan for secrets is part of every launch, and secrets.sh times it.
start="agent-sandbox -q --set PROJECT_SECRETS= --draft $options"
plain="agent-sandbox -q --set PROJECT_SECRETS= $options"
compare drafts -n small "$start/small true" -n large "$start/large true" \
    -n plain-small "$plain/small true" -n plain-large "$plain/large true"
added() {
    calculate "$(turn_ms drafts "$1") - $(turn_ms drafts "plain-$1")"
}
report 'a draft adds to a launch, 30 files' "$(added small)" ms
report 'a draft adds to a launch, 300,000 files' "$(added large)" ms
report 'starting a draft, 300,000 files / 30' "$(calculate "$(turn_ms drafts large) / $(turn_ms drafts small)")" x at-most 1.2

for size in small large; do
    # shellcheck disable=SC2086
    as-user $start/$size sh -c 'seq 9 | tee 1/1 1/2 1/3 1/4 1/5 1/6 1/7 1/8 1/9 >1/10' 2>/dev/null
done
compare diff -n small "agent-sandbox-ctl diff $options/small" -n large "agent-sandbox-ctl diff $options/large"
report 'diff of ten files, 300,000 files / 30' "$(calculate "$(turn_ms diff large) / $(turn_ms diff small)")" x at-most 1.2
