# The warm launch of `agent-sandbox true` against a minimal bwrap jail, and what each further mount costs.

# Only for tests of agents, and it would add a mount to every jail that shows /opt.
umount /opt/lab/cache

MASKS=50
mapfile -t masked < <(seq -f masked-%g $MASKS)
as-user mkdir /home/tester/.ssh "${masked[@]}"
as-user cp /etc/skel/.bashrc /home/tester

measure launch --warmup 20 --runs 300 \
    -n 'minimal bwrap' "$MINIMAL_BWRAP true" \
    -n default 'agent-sandbox true' \
    -n isolated 'agent-sandbox --network isolated true' \
    -n open 'agent-sandbox --network open true' \
    -n "$MASKS masks" "agent-sandbox ${masked[*]/#/--hide } true"

bare=$(median_ms launch 0)
default=$(median_ms launch 1)
report 'minimal bwrap jail' "$bare" ms
report 'agent-sandbox true' "$default" ms
report 'agent-sandbox true / minimal bwrap' "$(calculate "$default / $bare")" x at-most 3.0
report '  with --network isolated' "$(calculate "$(median_ms launch 2) / $bare")" x at-most 3.0
report '  with --network open' "$(calculate "$(median_ms launch 3) / $bare")" x at-most 3.0
# shellcheck disable=SC2086
report 'mounts in the minimal jail' "$(as-user $MINIMAL_BWRAP grep -c . /proc/self/mountinfo)" mounts
report 'mounts in ours' "$(as-user agent-sandbox -q grep -c . /proc/self/mountinfo)" mounts
report "each further mount, over $MASKS masks" "$(calculate "($(median_ms launch 4) - $default) / $MASKS")" ms
