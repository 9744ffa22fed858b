# Answers with "commit" and a description for each commit of a run, and with "deleted" and a path for each file that git
# knows and may have lost. The arguments are the run's first and last second. $work/reflog has the lines that the run
# added to the reflog of HEAD; without that file the real reflog is read.

line_pattern=$'^([0-9a-f]+) ([0-9a-f]+) .*> ([0-9]+) [-+][0-9]+\t([^:]*): (.*)$'
action_pattern='^(commit|cherry-pick|revert|am|merge|pull|rebase.*\((pick|reword|squash|fixup|continue)\))'
log=$work/reflog first=''
[[ -e $log ]] || log=$(git rev-parse --git-path logs/HEAD)
[[ -f $log ]] || log=/dev/null

while IFS= read -r line; do
    if [[ $line =~ $line_pattern ]] && ((10#${BASH_REMATCH[3]} >= $1 && 10#${BASH_REMATCH[3]} <= $2)); then
        first=${first:-${BASH_REMATCH[1]}} commit=${BASH_REMATCH[2]} action=${BASH_REMATCH[4]} subject=${BASH_REMATCH[5]}
        [[ $action =~ $action_pattern && $subject != Fast-forward* ]] && answer commit "${commit::12} $subject"
    fi
done <"$log"

{
    git ls-files -z --deleted
    git diff-index --cached --relative --name-only --diff-filter=D -z "${first:-HEAD}" --
} 2>/dev/null | sort -zu | while IFS= read -r -d '' path; do answer deleted "$path"; done
exit 0
