# What the scan for project secrets costs a launch, in a project of 150 directories and in one of 5,000.

umount /opt/lab/cache

# fill DIR COUNT: that many directories, ten to a parent, with five files in each.
fill() {
    install -d -o tester "$1"
    as-user bash -ec 'cd "$1"
        seq "$(($2 - 1))" | sed "s|.|d&/|g" >/tmp/dirs
        xargs mkdir -p </tmp/dirs
        for file in 1 2 3 4 5; do sed "s|$|file-$file.c|" /tmp/dirs | xargs touch; done
        echo KEY=made-up >.env' bash "$@"
}
fill /var/tmp/small 150
fill /var/tmp/large 5000
sync
launch='agent-sandbox -q --project-dir /var/tmp'

measure secrets-first --runs 10 --prepare 'rm -rf /home/tester/.local/state/agent-sandbox' "$launch/large true"
compare secrets -n small "$launch/small true" -n large "$launch/large true"

mean_ms() {
    jq --arg name "$1" '[.results[] | select(.command == $name).times[]] | add / length * 1000' /out/secrets.json
}
report 'a launch, 150 directories' "$(turn_ms secrets small)" ms
report '5,000 directories / 150' "$(calculate "$(turn_ms secrets large) / $(turn_ms secrets small)")" x at-most 1.2
report '  by the mean, as one short run in ten scans on' "$(calculate "$(mean_ms large) / $(mean_ms small)")" x at-most 1.2
report 'the first launch, 5,000 directories' "$(median_ms secrets-first 0)" ms
