# For suites that try several back ends or kernels: `load ../lab/backends`.

# on_each FUNCTION [BACKEND...]: runs it on each back end, or on those, from a fresh start. landlock-N is that ABI.
on_each() {
    local each backends=("${@:2}")
    ((${#backends[@]})) || backends=(bwrap firejail landlock landlock-2)
    for each in "${backends[@]}"; do
        echo "on $each"
        export SANDBOX_BACKEND=${each%-*}
        [[ $each != *-* ]] || pretend_abi "${each#*-}"
        "$1"
        lab_teardown
        lab_setup
    done
}

# pretend_abi N: until the end of the test the probe reports that Landlock ABI, so launches use no more than it has.
pretend_abi() {
    mv "$LIBEXEC/probe" "$LIBEXEC/real-probe"
    defer mv "$LIBEXEC/real-probe" "$LIBEXEC/probe"
    root_file "$LIBEXEC/probe" '#!/usr/bin/bash' 'set -o pipefail' "$LIBEXEC/real-probe \"\$@\" | sed 's/ABI [0-9]*/ABI $1/'"
    chmod 755 "$LIBEXEC/probe"
}

# pretend_without FACT...: until the end of the test the probe reports that the kernel is too old for those.
pretend_without() {
    local facts
    facts=$(IFS='|' && echo "$*")
    stand_in_for "$LIBEXEC/probe" "$LIBEXEC/probe.real \"\$@\" | sed -E 's/^($facts)\\tyes\\t.*/\\1\\tno\\ttoo old\\tuse a newer kernel/'"
    sed -i '1s|/bin|/usr/bin|' "$LIBEXEC/probe"
}

# Debian 11's bubblewrap in place of the system's, until the end of the test.
use_old_bwrap() {
    local old=$LAB/tools/bubblewrap-0.4.1/usr/bin/bwrap
    [[ -x $old ]] || skip "bubblewrap 0.4.1 is not installed: test/lab/provide tools vm, on Debian"
    stand_in_for /usr/bin/bwrap
    cp "$old" /usr/bin/bwrap
}

# stand_in_for PROGRAM LINE...: a script in its place, until the end of the test. The real one is PROGRAM.real.
stand_in_for() {
    if [[ ! -e $1.real ]]; then
        mv "$1" "$1.real"
        defer mv "$1.real" "$1"
    fi
    root_file "$1" '#!/bin/bash' "${@:2}"
    chmod 755 "$1"
}

# crashes PROGRAM: from now until the end of the test.
crashes() {
    stand_in_for "$1"
    cp "$LAB/bin/crash" "$1"
}

# verified [OPTION...]: "NAME RESULT" for each promise.
verified() {
    ctl verify --json "$@" | jq -r '.[] | "\(.name) \(.result)"'
}

# documented BACKEND: the same from the table in the manual.
documented() {
    awk -F ' *[|] *' -v backend="$1" '
        $2 == "Promise" { for (i = 3; i < NF; i++) if ($i == backend) column = i; next }
        column && $2 ~ /^`/ { gsub(/`/, "", $2); print $2, $column == "yes" ? "held" : "not available"; next }
        column && !/^[|]/ { exit }' /src/docs/backends.md
}
