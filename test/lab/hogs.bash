# For suites on limits: `load ../lab/hogs`.

# got: the number that the last `run` of hog printed.
got() {
    sed -n 's/^got //p' <<<"$output"
}

# cgroup_stops_hogs v1|v2
cgroup_stops_hogs() {
    run -0 as_user hog memory 100
    run -137 as_user agent-sandbox --memory 50M hog memory 100
    says "is hard, by cgroup $1" '(MEMORY_LIMIT) has killed a process'
    run -0 as_user agent-sandbox --pids 10 hog fork 40
    says "is hard, by cgroup $1" '(SANDBOX_NPROC_LIMIT) has refused'
    (($(got) >= 8 && $(got) <= 11))
    run -0 as_user agent-sandbox --cpus 0.5 hog cpu 2000
    says "is hard, by cgroup $1"
    (($(got) <= 60))
    # The limits are above the cgroup that a nested namespace can mount.
    run -137 jail --memory 50M --set NESTED_SANDBOXES=true unshare -rmC sh -c \
        'mount -t cgroup2 x /tmp; echo max >/tmp/memory.max; mount -t cgroup -o memory x /tmp
        for file in memsw. ""; do echo 1G >/tmp/memory.${file}limit_in_bytes; done; exec hog memory 100'
}
