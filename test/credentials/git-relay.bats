# bats file_tags=slow
# seconds: 40
# The git relay: real git, ssh, sshd, git-lfs and git http-backend, with the user's credentials kept outside.

load ../lab/helpers
load ../lab/checks
load ../lab/backends
load ../lab/network
load ../lab/live
load ../lab/forge

setup_file() {
    require /usr/sbin/sshd ssh git-lfs
    start_forge
}

setup() {
    network_setup
    start_afresh
}

start_afresh() {
    fill_forge
    give_forge_logins
}

# cloned URL: the project becomes a clone with a new commit, made outside.
cloned() {
    rm -rf "$PROJECT"/{.git,file}
    as_user git clone -q "$1" .
    as_user git commit -q --allow-empty -m "second, for $1"
}

git_records() {
    jq -r 'select(.event == "git") | [.decision, .operation, .remote, .refs // empty] | join(" ")' "$(run_log)"
}

@test "clone, fetch, ls-remote and push work over ssh and https, and remotes keep their URLs" {
    for url in $SSH_URL $HTTPS_URL; do
        name=${url%%[:@]*}
        run -0 jail --git-remote "$url" --git-push 'agent/*' sh -ec "git clone $url $name; cd $name; git remote -v
            head -c 3000000 /dev/urandom >large; git add large; git commit -qm large; git push origin HEAD:agent/$name
            git -c protocol.version=0 fetch; git ls-remote origin; GIT_TRACE_PACKET=1 git fetch 2>&1 | grep -o 'version 2'; cat .git/FETCH_HEAD"
        says "origin	$url (push)" "To ${url#git@}" "refs/heads/agent/$name" 'version 2'
        never_says 127.0.0.1 agent-sandbox:
        forge_has "agent/$name"
        run -0 git_records
        says "allowed fetch $url" "allowed push $url refs/heads/agent/$name"
        run -0 ctl report
        says "git push $url refs/heads/agent/$name"
    done
}

@test "a push outside GIT_PUSH, a deletion and a push option are refused whole, with the reason" {
    as_forge git -C lab/repo.git config receive.advertisePushOptions true
    for url in $SSH_URL $HTTPS_URL; do
        cloned "$url"
        as_user sh -c 'head -c 3000000 /dev/urandom >large; git add large; git commit -qm large; git tag v1; git push -q origin HEAD~2:refs/heads/agent/old'
        run_inside --git-remote "$url" --git-push 'agent/*' sh -c 'for what in "main HEAD:agent/new" :agent/old v1 "-o merge HEAD:agent/new"; do
            git push origin $what || echo "failed: $what"; done'
        says '! [remote rejected] main -> main (agent-sandbox: GIT_PUSH does not cover refs/heads/main' '--git-push main' \
            'another ref was refused' 'may not delete refs/heads/agent/old' '--git-push refs/tags/v1' 'push options are not'
        [[ $(grep -c '^failed: ' <<<"$output") == 4 ]]
        [[ $(as_forge git -C lab/repo.git for-each-ref --format='%(refname:short) %(subject)' | xargs) == 'agent/old first main first' ]]
        run -0 git_records
        says "denied push $url :refs/heads/agent/old"
        fails_inside '--git-push main' --git-remote "$url" git push origin main
        run -0 as_user git push -o merge origin main :agent/old v1
        rm large
        fill_forge
        as_forge git -C lab/repo.git config receive.advertisePushOptions true
    done
}

@test "a remote that is not allowed prints the option, and anonymous fetches and granted keys work as before" {
    for url in $SSH_URL $HTTPS_URL; do
        run -0 as_user git ls-remote "$url"
        fails_inside "--git-remote $url" git ls-remote "$url"
        says "sandbox-request --git-remote $url"
        fails_inside "--git-remote $url" --git-remote "${url/repo/other}" git ls-remote "$url"
        [[ $(git_records) == "denied use $url" ]]
    done
    run -0 jail git ls-remote ${HTTPS_URL/lab/public}
    never_says agent-sandbox:
    run -0 jail --git-remote $HTTPS_URL git ls-remote ${HTTPS_URL/lab/public}
    run -0 jail --ro "$USER_HOME/.ssh" sh -c "git ls-remote $SSH_URL && ssh git@good.test echo shell"
    says refs/heads/main shell
    never_says --git-remote
}

# relay_call KIND URL: what the relay answers to a caller that is not git-transport.
relay_call() {
    cat <<END
import socket, struct, sys
relay = socket.socket(socket.AF_UNIX)
relay.settimeout(30)
relay.connect("/run/agent-sandbox/git-relay")
body = struct.pack(">III", 1, $1, len("$2")) + b"$2" + bytes(4)
relay.sendall(struct.pack(">I", len(body)) + body + b"${3-0000}")
print(relay.makefile("rb").read())
END
}

@test "the relay itself refuses other remotes, odd paths, other services and requests without the token" {
    run -0 jail --git-remote 'git@good.test:lab/r*' python3 -c "$(relay_call 2 $SSH_URL)"
    says refs/heads/main
    : >$FORGE/sshd.log
    run -0 jail --git-remote 'git@good.test:lab/r*' python3 -c "$(relay_call 2 git@good.test:lab/other.git '')"
    says 'GIT_REMOTES does not cover'
    run -0 jail --git-remote 'git@good.test:lab/r*' python3 -c "$(relay_call 2 git@good.test:lab/repo.git/../other.git '')"
    [[ $output == "b''" ]]
    fails_inside 'does not run git-upload-archive' --git-remote $SSH_URL git archive --remote $SSH_URL main
    fails_inside 'does not run git-lfs-authenticate' --git-remote $SSH_URL ssh git@good.test 'git-lfs-authenticate lab/repo.git download'
    [[ ! -s $FORGE/sshd.log ]]
    get() { relay_call 4 token "GET /$1 HTTP/1.1\r\nX-Sandbox-Git: $2\r\n\r\n"; }
    refs='info/refs?service=git-upload-pack'
    run -0 jail --git-remote $HTTPS_URL python3 -c "$(get $HTTPS_URL/$refs token)"
    says refs/heads/main
    : >$FORGE/seen
    run -0 jail --git-remote $HTTPS_URL python3 -c "$(get $HTTPS_URL/$refs wrong; get $HTTPS_URL/config token; get ${HTTPS_URL/repo/other}/$refs token)"
    [[ $(grep -c ' 403 ' <<<"$output") == 3 && ! -s $FORGE/seen ]]
}

@test "the jail has no say in ssh's options, and the project's settings are not used outside" {
    cloned $SSH_URL
    as_user git config core.sshCommand "ssh -A -o PermitLocalCommand=yes -o 'LocalCommand=touch $SCRATCH/ran'"
    user_file "$USER_HOME/.ssh/config" 'RemoteForward 9999 localhost:9999'
    run -0 jail --git-remote $SSH_URL git fetch
    [[ ! -e $SCRATCH/ran ]]
    run ! grep tcpip-forward $FORGE/sshd.log
    as_user git fetch
    [[ -e $SCRATCH/ran ]]
    grep -q tcpip-forward $FORGE/sshd.log
}

@test "settings and helpers that a jail could write are never used outside" {
    user_script "$PROJECT/helper" "touch $SCRATCH/ran"
    user_file "$PROJECT/ssh.conf" "Match exec $PROJECT/helper"
    user_file "$USER_HOME/.ssh/config" "Include $PROJECT/*.conf"
    fails_inside 'a jail could have written it' --git-remote $SSH_URL git ls-remote $SSH_URL
    user_file "$USER_HOME/.ssh/config" "ProxyCommand ~/project/helper"
    fails_inside 'a jail could have written it' --git-remote $SSH_URL git ls-remote $SSH_URL
    rm "$USER_HOME/.ssh/config"
    fails_inside '.gitconfig outside the jail' --set HOME_ACCESS=write --git-remote $SSH_URL git ls-remote $SSH_URL
    as_user git config --global credential.helper "$PROJECT/helper"
    fails_inside 'a jail could have written it' --git-remote $HTTPS_URL git ls-remote $HTTPS_URL
    [[ ! -e $SCRATCH/ran ]]
    run ! as_user git ls-remote $HTTPS_URL
    [[ -e $SCRATCH/ran ]]
}

@test "the user's insteadOf, ssh alias, jump host, token in an alias and submodules work" {
    user_file "$USER_HOME/.ssh/config" 'Host forge' 'HostName good.test' 'User git' 'Port 2222' 'ProxyJump git@bad.test'
    as_user git config --global url.forge:lab/.insteadOf https://forge.example/
    run -0 jail --git-remote 'https://forge.example/*' --git-remote $HTTPS_URL sh -ec "git clone https://forge.example/repo .
        git submodule add https://forge.example/other.git a; git submodule add $HTTPS_URL b; git commit -qm modules
        git submodule deinit -q --all; rm -rf .git/modules; git submodule update --init; cat a/file b/file"
    says $'first\nfirst'
    grep -q direct-tcpip $FORGE/sshd.log
    rm "$USER_HOME/.git-credentials"
    fails_inside 'credential helper has none' --git-remote $HTTPS_URL git ls-remote $HTTPS_URL
    as_user git config --global "url.https://ada:$FORGE_PASSWORD@good.test:9443/.insteadOf" https://good.test:9443/
    run -0 jail --git-remote $HTTPS_URL sh -c "git ls-remote $HTTPS_URL; cat ~/.gitconfig"
    says refs/heads/main
    never_says $FORGE_PASSWORD
}

@test "a redirect needs its own permission, an echoed login is dropped, and failures say why" {
    moved=${HTTPS_URL/repo/moved}
    run -0 jail --git-remote "${HTTPS_URL%/*}/*" git clone $moved copy
    fails_inside "--git-remote $HTTPS_URL" --git-remote $moved git ls-remote $moved
    run ! as_user git ls-remote ${HTTPS_URL/repo/echo}
    says 'you sent Basic'
    fails_inside 'the server refused (HTTP 403)' --git-remote "${HTTPS_URL%/*}/*" git ls-remote ${HTTPS_URL/repo/echo}
    never_says 'you sent'
    unset CURL_CA_BUNDLE SSL_CERT_FILE GIT_SSL_CAINFO
    fails_inside certificate --git-remote $HTTPS_URL git -c http.sslVerify=false ls-remote $HTTPS_URL
    rm "$USER_HOME/.ssh/known_hosts"
    fails_inside 'Host key verification failed' --git-remote $SSH_URL git ls-remote $SSH_URL
    says 'must work there without a question'
}

@test "git-lfs works over both, with an ssh-agent, and no secret is in the jail" {
    background as-user ssh-agent -D -a "$SCRATCH/agent" >/dev/null
    export SSH_AUTH_SOCK=$SCRATCH/agent
    wait_for test -S "$SSH_AUTH_SOCK"
    as_user ssh-add -q
    as_user mv "$USER_HOME/.ssh/id_ed25519" "$USER_HOME/.ssh/elsewhere"
    as_user git lfs install --skip-repo
    obedient_jail --git-remote $SSH_URL --git-remote $HTTPS_URL --git-push 'agent/*'
    for url in $SSH_URL $HTTPS_URL; do
        name=${url%%[:@]*}
        obeys "set -e; export GIT_TRACE=/tmp/trace GIT_CURL_VERBOSE=1; exec 2>>/tmp/trace; git clone $url $name; cd $name
            git lfs track '*.bin'; for i in 1 2 3; do head -c \${i}00000 /dev/urandom >\$i.bin; done; git add .; git commit -m data
            git lfs pre-push origin $url </dev/null; git lfs push origin HEAD; git push origin HEAD:agent/$name; cd ..
            git clone -b agent/$name $url again-$name; cmp $name/3.bin again-$name/3.bin; cat $name/.git/config"
        never_says 127.0.0.1
    done
    [[ $(find $FORGE/objects -type f | wc -l) == 6 ]]
    obeys 'grep -c lfs-action /tmp/trace'
    grep -q 'POST .*/info/lfs/verify' $FORGE/seen
    login=$(printf %s ada:$FORGE_PASSWORD | base64) key=$(sed -n 4p "$USER_HOME/.ssh/elsewhere")
    for secret in $FORGE_PASSWORD "$login" $FORGE_TOKEN "$key"; do
        run -0 search-jail "$secret" "$(pgrep -o -u tester -x enter)"
        [[ $output == searched ]]
        run ! grep -rF -- "$secret" "$STATE"
    done
    relay=$(pgrep -o -u tester -x git-relay)
    for secret in $FORGE_PASSWORD $FORGE_TOKEN; do
        search-jail $secret "$relay" | grep -x "memory $relay"
    done
    search-jail "$key" "$relay" | grep '^file .*/.ssh/elsewhere'
    grep -q '^Seccomp:\s2' "/proc/$relay/status"
    cannot 'ssh-add -l' 'Could not open'
    end_obedient_jail
}

@test "an LFS upload needs GIT_PUSH, and locks are checked but cannot be forced" {
    as_user git lfs install --skip-repo
    cloned $HTTPS_URL
    as_user sh -ec 'git lfs track "*.bin"; echo data >a.bin; git add .; git commit -qm data'
    fails_inside '--git-push main' --git-remote $HTTPS_URL git push
    [[ -z $(ls $FORGE/objects) ]]
    fails_inside 'may not force a lock' --git-remote $HTTPS_URL --git-push main \
        sh -c 'git lfs lock a.bin; git lfs locks; git push || echo stopped; git lfs unlock --force a.bin'
    says bob stopped
    run -0 jail --git-remote $HTTPS_URL --git-push main sh -ec 'git lfs unlock a.bin; git push'
    [[ -n $(ls $FORGE/objects) ]]
}

@test "the admin's patterns can only be narrowed, and a bad pattern is an error" {
    admin_config 'GIT_REMOTES = git@good.test:lab/*' 'GIT_PUSH = agent/*'
    run -0 jail --set 'GIT_REMOTES=ssh://git@good.test/lab/re*' --set 'GIT_PUSH=agent/a*' git ls-remote $SSH_URL
    for option in --git-remote={'git@good.test:*',ada@good.test:lab/repo,$HTTPS_URL} --git-push={main,'*','refs/*'}; do
        run -0 jail --dry-run "$option" true
        says 'only to be narrowed'
        [[ $(grep '^git-' <<<"$output" | xargs) == 'git-remote git@good.test:lab/* git-push agent/*' ]]
    done
    user_config 'GIT_REMOTES = git@good.test:*'
    fails_inside "--git-remote $SSH_URL" git ls-remote $SSH_URL
    says overruled
    for option in --git-remote={good.test/lab,git@good.test:a/../b,ssh://-oProxyCommand=x/a,https://ada:secret-word@good.test/a} --git-push={a..b,'a b','a,b'}; do
        is_rejected "$option"
        never_says secret-word
    done
}

@test "the admin's network rules hold for the real host, its address and its jump host" {
    user_file "$USER_HOME/.ssh/config" 'Host forge' 'HostName good.test' 'ProxyJump git@bad.test'
    user_config 'GIT_REMOTES = git@forge:lab/* https://good.test:9443/lab/*' 'GIT_PUSH = *'
    run -0 jail --deny-host good.test sh -ec "git ls-remote git@forge:lab/repo; git ls-remote $HTTPS_URL"
    for rule in good.test 192.0.2.10 bad.test; do
        admin_config "NETWORK_BLOCKLIST += $rule"
        fails_inside "the admin's rule $rule" git ls-remote git@forge:lab/repo
        [[ $rule == bad.test ]] || fails_inside "the admin's rule $rule" git ls-remote $HTTPS_URL
    done
    admin_config 'NETWORK_READ_ONLY = good.test'
    for url in git@forge:lab/repo $HTTPS_URL; do
        cloned "$url"
        fails_inside 'in NETWORK_READ_ONLY' sh -c 'git fetch && git push'
    done
    admin_config 'NETWORK_FILTER_MODE = isolated'
    fails_inside 'GIT_REMOTES has no effect' git ls-remote $HTTPS_URL
    admin_config 'NETWORK_FILTER_MODE = isolated' "GIT_REMOTES = ${HTTPS_URL%/*}/*"
    run -0 jail git ls-remote $HTTPS_URL
}

@test "the admin's rules for addresses hold on a connection that was kept open, and through a proxy" {
    cloned $HTTPS_URL
    user_config 'GIT_REMOTES = https://good.test:9443/lab/*' 'GIT_PUSH = *'
    start_proxy
    https_proxy=http://127.0.0.1:3128 run -0 jail git ls-remote $HTTPS_URL
    admin_config 'NETWORK_READ_ONLY = 192.0.2.10'
    fails_inside 'in NETWORK_READ_ONLY' sh -c 'git fetch && git push'
    admin_config 'NETWORK_BLOCKLIST += 192.0.2.10'
    https_proxy=http://127.0.0.1:3128 fails_inside "the admin's rule 192.0.2.10" git ls-remote $HTTPS_URL
}

@test "the user's aliases cannot widen the admin's remotes" {
    settings=('NETWORK_FILTER_MODE = isolated' 'GIT_REMOTES = https://bad.test:9443/allowed/* git@bad.test:lab/*')
    as_user git config --global url.https://good.test:9443/.insteadOf https://bad.test:9443/allowed/
    user_file "$USER_HOME/.ssh/config" 'Host bad.test' 'HostName good.test'
    user_config "${settings[@]}"
    run -0 jail sh -ec "git ls-remote $HTTPS_URL; git ls-remote git@bad.test:lab/repo"
    user_config
    admin_config "${settings[@]}"
    fails_inside --git-remote git ls-remote $HTTPS_URL
    fails_inside 'send bad.test to good.test' git ls-remote git@bad.test:lab/repo
}

@test "a server that shares the user's files is not asked to serve a repository that a jail could write" {
    install -m 600 -o tester /opt/forge-keys/user.pub "$USER_HOME/.ssh/authorized_keys"
    sed -i 's/^tester:[^:]*:/tester:*:/' /etc/passwd
    as_user git init -q --bare "$USER_HOME/kept.git"
    as_user git init -q --bare planted.git
    run -0 as_user git ls-remote tester@good.test:project/planted
    run -0 jail --git-remote 'tester@good.test:*' git ls-remote tester@good.test:kept.git
    for path in project/planted '~/project/planted.git' '~tester/project/planted' "$PROJECT/planted"; do
        fails_inside 'a jail could have written' --git-remote 'tester@good.test:~*' --git-remote 'tester@good.test:/*' \
            git ls-remote "tester@good.test:$path"
    done
}

@test "a user's * in NETWORK_READ_ONLY stops a push, and a token in a URL stays out of the log" {
    cloned $HTTPS_URL
    user_config "GIT_REMOTES = $HTTPS_URL" 'GIT_PUSH = *'
    fails_inside 'in NETWORK_READ_ONLY' --set 'NETWORK_READ_ONLY=*' git push
    run -0 jail git push
    as_user git remote set-url origin "${HTTPS_URL/\/\//\/\/made-up-token@}"
    fails_inside 'wants a login' git fetch
    grep -q 'wants a login' "$(run_log)"
    run -1 grep made-up-token "$(run_log)"
}

in_each_mode() {
    start_afresh
    for mode in "${modes[@]}"; do
        run -0 jail --network "$mode" --git-remote $SSH_URL --git-remote $HTTPS_URL sh -ec "git ls-remote $SSH_URL main; git ls-remote $HTTPS_URL main"
        [[ $(grep -c refs/heads/main <<<"$output") == 2 ]]
    done
}

@test "it works in every network mode, on every back end, and through a site proxy" {
    modes=(open proxied isolated)
    on_each in_each_mode bwrap firejail landlock
    unset SANDBOX_BACKEND
    start_afresh
    start_proxy ada:proxy-word
    run -0 jail --set NETWORK_UPSTREAM_PROXY=http://ada:proxy-word@127.0.0.1:3128 --git-remote $HTTPS_URL git ls-remote $HTTPS_URL
    grep -q good.test:9443 "$PROXY_RECORD"
}

@test "a running jail can ask for a remote and a branch, and the user can grant and withdraw them" {
    cloned $SSH_URL
    obedient_jail
    cannot 'git fetch' "sandbox-request --git-remote $SSH_URL"
    cannot "sandbox-request --git-push 'agent/*'" 'without wildcards'
    order "sandbox-request --git-remote $SSH_URL 'to fetch' && git fetch"
    background as-user sh -c 'printf "r\nr\n" | agent-sandbox-ctl watch'
    outcome
    says 'status 0'
    obeys "sandbox-request --git-remote $SSH_URL" 'allows that already'
    cannot 'git push' 'sandbox-request --git-push main'
    obeys 'sandbox-request --git-push main && git push'
    run -0 ctl allow --git-remote $HTTPS_URL
    obeys "git ls-remote $HTTPS_URL main" "$(as_user git rev-parse HEAD)"
    ctl deny good.test
    cannot 'git fetch' 'the user has denied good.test'
    admin_config 'GIT_PUSH = main'
    run -1 ctl allow --git-push other
    says 'only to be narrowed'
    end_obedient_jail
}

@test "explain and sandbox-why suggest the relay for ~/.ssh" {
    run -1 ctl explain path "$USER_HOME/.ssh/id_ed25519"
    says --git-remote
    never_says READONLY_MOUNTS
    fails_inside --git-remote sandbox-why "$USER_HOME/.ssh"
    never_says '--ro '
}
