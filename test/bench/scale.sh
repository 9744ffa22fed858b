# Time and memory at ten times a large input, against that input. Linear growth is 10, and less with what is fixed.

umount /opt/lab/cache

# Each makes COUNT of its kind, and prints the command that meets them.
variables() {
    echo "env $(seq -f 'V%g=value' -s ' ' "$1") agent-sandbox true"
}

path_rules() {
    seq -f "/var/tmp/paths/%g/hidden" "$1" | xargs mkdir -p
    seq -f 'READONLY_MOUNTS += /var/tmp/paths/%g' 1 2 "$1" >"/tmp/paths-$1.ini"
    seq -f 'EXTRA_BLOCKED_PATHS += /var/tmp/paths/%g/hidden' 1 2 "$1" >>"/tmp/paths-$1.ini"
    echo "agent-sandbox --config /tmp/paths-$1.ini true"
}

host_rules() {
    { echo 'NETWORK_BLOCKLIST +=' && seq -f ' h%g.t' "$1"; } >"/tmp/hosts-$1.ini"
    echo "agent-sandbox --config /tmp/hosts-$1.ini sh -c 'getent hosts h1.t; true'"
}

past_runs() {
    local home=/var/tmp/state-$1
    install -d -o tester "$home"
    XDG_STATE_HOME=$home as-user agent-sandbox -q true
    as-user python3 -c '
import os, shutil, sys
os.chdir(sys.argv[1])
[run] = os.listdir()
for number in range(int(sys.argv[2])):
    shutil.copytree(run, f"{run[:-8]}{number:08x}")' "$home/agent-sandbox/runs" "$1"
    echo "env XDG_STATE_HOME=$home sh -c 'agent-sandbox true; agent-sandbox-ctl runs; agent-sandbox-ctl report'"
}

peak_kib() {
    eval "as-user time -f %M -o /tmp/peak $1" &>/dev/null
    cat /tmp/peak
}

for input in variables:5000 path_rules:1000 host_rules:100000 past_runs:10000; do
    kind=${input%:*} count=${input#*:}
    small=$($kind $((count / 10)))
    large=$($kind "$count")
    LAB_TURNS=1 compare "scale-$kind" -n small "$small" -n large "$large"
    report "$count ${kind/_/ }" "$(turn_ms "scale-$kind" large)" ms
    report '  time / a tenth as many' "$(calculate "$(turn_ms "scale-$kind" large) / $(turn_ms "scale-$kind" small)")" x at-most 10
    report '  peak memory / a tenth as many' "$(calculate "$(peak_kib "$large") / $(peak_kib "$small")")" x at-most 10
done
