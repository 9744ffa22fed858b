# The launch on each back end, in the one network mode that has a gate on all of them.

umount /opt/lab/cache
as-user mkdir /home/tester/.ssh
as-user cp /etc/skel/.bashrc /home/tester

# firejail confines nothing in the lab's PID namespace unless it is told that this is a container.
export container=lxc NETWORK_FILTER_MODE=proxied
compare backends -n bwrap 'agent-sandbox --backend bwrap true' -n landlock 'agent-sandbox --backend landlock true' \
    -n firejail 'agent-sandbox --backend firejail true' -n bare 'firejail --quiet --noprofile true'

for name in bwrap landlock firejail; do
    report "agent-sandbox --backend $name true" "$(turn_ms backends $name)" ms
done
report 'firejail --noprofile true' "$(turn_ms backends bare)" ms
report 'landlock / bwrap' "$(calculate "$(turn_ms backends landlock) / $(turn_ms backends bwrap)")" x at-most 1.0
report 'firejail / firejail --noprofile' "$(calculate "$(turn_ms backends firejail) / $(turn_ms backends bare)")" x at-most 2.0
