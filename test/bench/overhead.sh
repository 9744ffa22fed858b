# What a jail costs once it runs: a compile, a loop of system calls, and memory at rest.

cp -R /src/lib .
printf '%s\n' '#include <sys/syscall.h>' '#include <unistd.h>' \
    'int main(void) { for (int i = 0; i < 3000000; i++) syscall(SYS_getppid); }' >loop.c
cc -O2 -o loop loop.c

# timed COMMAND PREFIX...: in seconds, measured inside so that the launch is left out.
timed() {
    as-user "${@:2}" bash -c "TIMEFORMAT=%R; time $1" 2>&1
}

# overhead COMMAND PREFIX...: in a jail, over that with the prefix.
overhead() {
    for _ in {1..101}; do
        echo "[$(timed "$1" agent-sandbox -q), $(timed "$@")]"
    done | median_ratio
}

report 'a compile, jailed / not' "$(overhead 'cc -O2 -D_GNU_SOURCE -Ilib -c lib/net/{address,filter}.c' env)" x at-most 1.02
report 'a loop of system calls, jailed / allow-all filter' "$(overhead ./loop without nothing)" x at-most 1.02

as-user agent-sandbox -q sleep 3 &
sleep 2
kib=$(pgrep -u tester -x 'agent-sandbox|bwrap|enter|guard|gate' | sed 's|.*|/proc/&/smaps_rollup|' | xargs awk '/^Pss:/ { sum += $2 } END { print sum }')
report "an idle jail's own processes, PSS" "$(calculate "$kib / 1000")" MB at-most 4
wait
