# The warm launch of `agent-sandbox true` against a minimal bwrap jail, and what each further mount costs.

# Only for tests of agents, and it would add a mount to every jail that shows /opt.
umount /opt/lab/cache

MASKS=50
mapfile -t masked < <(seq -f masked-%g $MASKS)
as-user mkdir /home/tester/.ssh "${masked[@]}"
as-user cp /etc/skel/.bashrc /home/tester

compare launch -n bare "$MINIMAL_BWRAP true" -n default 'agent-sandbox true' \
    -n isolated 'agent-sandbox --network isolated true' -n open 'agent-sandbox --network open true' \
    -n masks "agent-sandbox ${masked[*]/#/--hide } true"

bare=$(turn_ms launch bare)
default=$(turn_ms launch default)
report 'minimal bwrap jail' "$bare" ms
report 'agent-sandbox true' "$default" ms
report 'agent-sandbox true / minimal bwrap' "$(calculate "$default / $bare")" x at-most 3.0
for mode in isolated open; do
    report "  with --network $mode" "$(calculate "$(turn_ms launch $mode) / $bare")" x at-most 3.0
done
# shellcheck disable=SC2086
report 'mounts in the minimal jail' "$(as-user $MINIMAL_BWRAP grep -c . /proc/self/mountinfo)" mounts
report 'mounts in ours' "$(as-user agent-sandbox -q grep -c . /proc/self/mountinfo)" mounts
report "each further mount, over $MASKS masks" "$(calculate "($(turn_ms launch masks) - $default) / $MASKS")" ms
