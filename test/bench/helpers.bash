# What test/bench/NAME.sh can use. It runs as the lab's root, with -euo pipefail, in the user's project.

PROJECT=/home/tester/project
bench_misses=0

# The jail that launches are compared with.
MINIMAL_BWRAP="bwrap --ro-bind /usr /usr --ro-bind /etc /etc --proc /proc --dev /dev --tmpfs /tmp --tmpfs /home/tester"
MINIMAL_BWRAP+=" --bind $PROJECT $PROJECT --unshare-pid --unshare-ipc --unshare-net"
for dir in /bin /lib /lib64; do
    if [[ -L $dir ]]; then
        MINIMAL_BWRAP+=" --symlink $(readlink $dir) $dir"
    elif [[ -d $dir ]]; then
        MINIMAL_BWRAP+=" --ro-bind $dir $dir"
    fi
done

# measure NAME HYPERFINE_ARG...: times commands as the user, and keeps the JSON as /out/NAME.json.
measure() {
    as-user hyperfine -N --style none --export-json "/tmp/$1.json" "${@:2}" 2>/tmp/hyperfine.err ||
        { cat /tmp/hyperfine.err >&2 && return 1; }
    cp "/tmp/$1.json" /out
}

# median_ms NAME INDEX: of the INDEXth command of a measurement, from 0.
median_ms() {
    jq ".results[$2].median * 1000" "/out/$1.json"
}

# compare NAME -n LABEL COMMAND...: in short turns, so that a change in the machine's load falls on all alike.
compare() {
    local turns=()
    for _ in $(seq "${LAB_TURNS:-20}"); do
        turns+=("${@:2}")
    done
    measure "$1" --warmup 2 --runs 10 "${turns[@]}"
}

# turn_ms NAME LABEL: the median of all its turns.
turn_ms() {
    jq --arg name "$2" '[.results[] | select(.command == $name).times[]] | sort | .[length / 2] * 1000' "/out/$1.json"
}

# Of the [A, B] pairs on stdin. Each is measured back to back, as a shared machine's speed drifts.
median_ratio() {
    jq -s 'map(.[0] / .[1]) | sort | .[length / 2 | floor]'
}

calculate() {
    jq -n "$1"
}

# report LABEL VALUE UNIT [at-most|at-least LIMIT]
report() {
    local verdict='' comparison='<='
    if (($# > 3)); then
        [[ $4 == at-most ]] || comparison='>='
        verdict="  (${4/-/ } $5)"
        if [[ $(calculate "$2 $comparison $5") != true ]]; then
            verdict+=' MISSED'
            bench_misses=$((bench_misses + 1))
        fi
    fi
    printf '%-56s %9.2f %s%s\n' "$1" "$2" "$3" "$verdict"
}

bench_done() {
    ((bench_misses == 0))
}

as-user mkdir $PROJECT
cd $PROJECT || exit
