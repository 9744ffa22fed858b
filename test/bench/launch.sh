# The warm launch of `agent-sandbox true` against a minimal bwrap jail, and what each further mount costs.

# Only for tests of agents, and it would add a mount to every jail that shows /opt.
umount /opt/lab/cache

MASKS=50
mapfile -t masked < <(seq -f masked-%g $MASKS)
as-user mkdir /home/tester/.ssh "${masked[@]}"
as-user cp /etc/skel/.bashrc /home/tester

# In short turns, so that a change in the machine's load falls on all of them alike.
turns=()
for _ in {1..20}; do
    turns+=(-n bare "$MINIMAL_BWRAP true" -n default 'agent-sandbox true'
        -n isolated 'agent-sandbox --network isolated true' -n open 'agent-sandbox --network open true'
        -n masks "agent-sandbox ${masked[*]/#/--hide } true")
done
measure launch --warmup 2 --runs 10 "${turns[@]}"

launch_ms() {
    jq --arg name "$1" '[.results[] | select(.command == $name).times[]] | sort | .[length / 2] * 1000' /out/launch.json
}

bare=$(launch_ms bare)
default=$(launch_ms default)
report 'minimal bwrap jail' "$bare" ms
report 'agent-sandbox true' "$default" ms
report 'agent-sandbox true / minimal bwrap' "$(calculate "$default / $bare")" x at-most 3.0
for mode in isolated open; do
    report "  with --network $mode" "$(calculate "$(launch_ms $mode) / $bare")" x at-most 3.0
done
# shellcheck disable=SC2086
report 'mounts in the minimal jail' "$(as-user $MINIMAL_BWRAP grep -c . /proc/self/mountinfo)" mounts
report 'mounts in ours' "$(as-user agent-sandbox -q grep -c . /proc/self/mountinfo)" mounts
report "each further mount, over $MASKS masks" "$(calculate "($(launch_ms masks) - $default) / $MASKS")" ms
