# A clone through the git relay against a direct one, the relay's memory during a large push, and the cost to a launch.

umount /opt/lab/cache
# shellcheck source=test/lab/network.bash
source /src/test/lab/network.bash
# shellcheck source=test/lab/forge.bash
source /src/test/lab/forge.bash
start_forge
fill_forge
give_forge_logins
export GIT_SSL_CAINFO=$HOSTS_DIR/cert.pem
install -d -o tester /var/tmp/clones

# 2,000 files of text, 100 MB in all.
as_forge sh -ec 'head -c 75000000 /dev/urandom | base64 | split -b 50000 -a 4 - seed/part-
    git -C seed add .; git -C seed -c user.name=Bob -c user.email=bob@lab commit -qm parts
    git -C seed push -q ../lab/repo.git main'

# clone_ms URL [LAUNCHER...]: the launch is left out, and the start of the relay is not.
clone_ms() {
    rm -rf /var/tmp/clones/copy
    as-user "${@:2}" bash -ec 'start=${EPOCHREALTIME/.}; git clone -q "$0" /var/tmp/clones/copy
        echo $(((${EPOCHREALTIME/.} - start) / 1000))' "$1"
}

for url in $SSH_URL $HTTPS_URL; do
    ratio=$(for _ in $(seq $((${LAB_TURNS:-20} / 4 + 1))); do
        echo "[$(clone_ms "$url" agent-sandbox -q --rw /var/tmp/clones --git-remote "$url"), $(clone_ms "$url")]"
    done | median_ratio)
    report "clone over $([[ $url == https* ]] && echo https || echo ssh), relayed / direct" "$ratio" x at-most 1.2
done

cd /var/tmp/clones/copy || exit
as-user sh -ec 'git lfs install >/dev/null; git lfs track large >/dev/null; head -c 1G /dev/zero >large; git add .; git commit -qm large'
as-user agent-sandbox -q --git-remote "$HTTPS_URL" --git-push main sh -c 'git push -q >&2 && touch pushed; touch done
    timeout 60 sh -c "until [ -e measured ]; do sleep 0.1; done"' &
timeout 600 sh -c 'until [ -e done ]; do sleep 0.1; done'
[[ -e pushed ]]
peak_kb=$(awk '/^VmHWM/ { print $2 }' "/proc/$(pgrep -o -u tester -x git-relay)/status")
touch measured
wait $!
report 'the relay during an LFS upload of 1 GiB' "$(calculate "$peak_kb / 1024")" MB at-most 32

cd "$PROJECT" || exit
compare git-relay -n off 'agent-sandbox true' -n on "agent-sandbox --git-remote $SSH_URL true"
report 'launch with a remote / without' "$(calculate "$(turn_ms git-relay on) / $(turn_ms git-relay off)")" x at-most 1.05
