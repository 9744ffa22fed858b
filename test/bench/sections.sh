# What a site's sections add to a launch: 20 for groups and 20 for data sets, against an admin's file without any.

mkdir -p /etc/agent-sandbox /srv/data/set{1..20}
for number in {1..20}; do
    printf '%s\n' "[unix-group group$number]" 'SECCOMP = tight' "[data /srv/data/set$number]" 'AUDIT = required'
done >/tmp/sections.ini
echo 'AUDIT = on' >/tmp/plain.ini
install -m 644 /tmp/plain.ini /etc/agent-sandbox/sandbox.ini

# The admin's file must change between turns, which only root can do.
pairs() {
    local file
    for _ in $(seq "${LAB_TURNS:-20}"); do
        for file in sections plain; do
            cat /tmp/$file.ini >/etc/agent-sandbox/sandbox.ini
            measure "sections-$file" --warmup 2 --runs 10 "agent-sandbox -q $* true"
        done
        echo "[$(median_ms sections-sections 0), $(median_ms sections-plain 0)]"
    done
}

report 'a launch that none of them binds' "$(pairs | median_ratio)" x at-most 1.3
report 'one that sees a data set, and is planned twice' "$(pairs --ro /srv/data/set1 | median_ratio)" x at-most 2
