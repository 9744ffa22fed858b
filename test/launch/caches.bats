# The caches in /tmp: the seccomp filter, the probe's answer and the PATH farm.

load ../lab/helpers
load ../lab/checks
load ../lab/backends

# traced CALL [PREFIX...]: launches a jail, and leaves the launcher's and its children's calls in $output.
traced() {
    require strace
    as_user "${@:2}" strace -f -qq -e trace="$1" -o $SCRATCH/trace agent-sandbox -q true
    output=$(<$SCRATCH/trace)
}

is_whole() {
    run -0 jail sh -c 'echo $SANDBOX_BACKEND; try-call keyctl; mail 2>/dev/null; echo $?; sandbox-why /usr; command -v planted || true'
    [[ $output == $'bwrap\nkeyctl refused\n77\n'*read-only* ]] || fail "$output"
    never_says planted warning
}

@test "a second launch uses the caches, and a rebuilt program of the same version does not" {
    traced execve
    says /probe /path-farm
    caches=("$RUNTIME"/{seccomp,probe,farm}-*)
    traced execve,openat
    says "${caches[@]}"
    never_says '/probe"' '/path-farm"'

    cp $PREFIX/bin/agent-sandbox $SCRATCH/rebuilt
    mv $SCRATCH/rebuilt $PREFIX/bin/agent-sandbox
    traced execve,openat
    never_says "${caches[@]}"
    says '/probe"' '/path-farm"'
}

@test "a damaged filter or probe answer is rebuilt" {
    is_whole
    for cache in "$RUNTIME"/{seccomp,probe}-*; do
        good=$(cksum <"$cache")
        for damage in 'truncate -s 0 $0' 'truncate -s 100 $0' 'truncate -s -8 $0' 'echo more >>$0' 'chmod 0 $0' \
            'printf no | dd of=$0 bs=1 seek=6 conv=notrunc status=none' 'rm $0; mkdir $0' 'rm $0; mkfifo $0'; do
            as_user sh -ec "$damage" "$cache"
            is_whole
            [[ -f $cache && $(cksum <"$cache") == "$good" ]] || fail "not rebuilt after: $damage"
        done
    done
}

@test "a filter for another level cannot pass for this one" {
    jail --no-seccomp true
    weak=$(echo $RUNTIME/seccomp-*)
    is_whole
    for cache in "$RUNTIME"/seccomp-*; do
        [[ $cache == "$weak" ]] || cp "$weak" "$cache"
    done
    is_whole
}

@test "a damaged PATH farm is rebuilt" {
    is_whole
    for damage in 'rm $0/mail' 'ln -sf /usr/bin/true $0/mail' 'mv $0/sandbox-why $0/planted' 'rm $0/mail; mkdir $0/mail' \
        'ln -s /usr/bin/true $0/planted' 'rm -r $0; touch $0' 'chmod 0 $0'; do
        as_user sh -ec "$damage" $RUNTIME/farm-*
        is_whole
    done
}

@test "a failure under another tool's Landlock is blamed on that, and is not applied elsewhere" {
    for _ in 'with nothing cached' 'after a usual launch'; do
        run -0 --separate-stderr as_user under-landlock agent-sandbox -q printenv SANDBOX_BACKEND
        [[ $output == landlock ]]
        warns 'inside another sandbox'
        [[ $stderr != *AppArmor* ]]
        is_whole
        [[ $(as_user setpriv --no-new-privs agent-sandbox -q printenv SANDBOX_BACKEND) == bwrap ]]
    done
}

@test "nor is one under another tool's seccomp filter" {
    run -0 as_user without netfilter agent-sandbox -q true
    says 'without nftables'
    run -0 as_user without nothing agent-sandbox -q true
    never_says nftables
    is_whole
}

@test "nor is one in a container's covered /proc" {
    stand_in_for /usr/bin/firejail 'exit 1'
    run -0 unshare --mount sh -c 'mount --bind /dev/null /proc/uptime; as-user agent-sandbox -q printenv SANDBOX_BACKEND'
    says 'so landlock builds the jail'
    is_whole
}

@test "where bwrap never works, that is not tried at every launch" {
    stand_in_for /usr/bin/bwrap "echo >>$SCRATCH/tries" 'exit 1'
    stand_in_for /usr/bin/firejail 'exit 1'
    jail true
    jail true
    [[ $(wc -l <$SCRATCH/tries) == 1 ]]
    touch -d '2 minutes ago' $RUNTIME/probe-*
    jail true
    [[ $(wc -l <$SCRATCH/tries) == 2 ]]
}
