# sbcast to two nodes, through the jail's own step against Slurm's daemons.

slurm-cluster start
as-user sh -c 'head -c 100M /dev/urandom >large; echo small >small'

# medians FILE RUNS: in ms, as "DIRECT JAILED".
medians() {
    local side
    for side in direct jailed; do
        local through=()
        [[ $side == direct ]] || through=(agent-sandbox -q)
        as-user "${through[@]}" salloc -Q -N2 hyperfine -N --style none --warmup 1 --runs "$2" \
            --export-json "$side.json" "sbcast -f $1 /tmp/copy" 2>/dev/null
    done
    jq -rs 'map(.results[0].median * 1000) | @tsv' direct.json jailed.json
}

for file in small large; do
    read -r direct jailed < <(medians $file 5)
    report "sbcast, $file file, direct" "$direct" ms
    report "sbcast, $file file, jailed" "$jailed" ms
done
