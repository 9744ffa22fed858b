# A git server on good.test, with a real sshd and `git http-backend`: `load ../lab/forge`, after ../lab/network.

FORGE=/var/tmp/forge
FORGE_PASSWORD=made-up-forge-password
FORGE_TOKEN=made-up-lfs-token
SSH_URL=git@good.test:lab/repo.git
HTTPS_URL=https://good.test:9443/lab/repo.git

as_forge() {
    as-user -u git env -C $FORGE "$@" 3>&- 4>&-
}

forge_listens() {
    [[ $(ip netns exec remote ss -Hltn 'sport = :22 or sport = :2222 or sport = :9443' | wc -l) == 3 ]]
}

# In place of start_hosts, whose servers would take port 22. These too end with the lab.
start_forge() {
    link_remote
    make_remote_files
    printf '%s\n' '192.0.2.10 good.test twin.test' '192.0.2.20 bad.test' >>/etc/hosts
    echo "git:*:2200:2200::$FORGE:/bin/sh" >>/etc/passwd
    echo git:x:2200: >>/etc/group
    install -d -m 700 -o git -g git $FORGE $FORGE/{.ssh,objects} /opt/forge-keys
    mkdir -p /run/sshd
    ssh-keygen -q -t ed25519 -N '' -f /opt/forge-keys/host
    ssh-keygen -q -t ed25519 -N '' -f /opt/forge-keys/user
    install -o git /opt/forge-keys/user.pub $FORGE/.ssh/authorized_keys
    cat "$HOSTS_DIR"/{cert,key}.pem >$FORGE/pem
    cat >/usr/local/bin/git-lfs-authenticate <<END
#!/bin/sh
echo '{"href": "https://good.test:9443/'\$1'/info/lfs", "header": {"Authorization": "Bearer $FORGE_TOKEN"}}'
END
    chmod 755 /usr/local/bin/git-lfs-authenticate
    ip netns exec remote /usr/sbin/sshd -f /dev/null -h /opt/forge-keys/host -p 22 -p 2222 -E $FORGE/sshd.log \
        -o 'AddressFamily inet' -o 'AcceptEnv GIT_PROTOCOL' -o 'PidFile none' -o 'LogLevel DEBUG1' 3>&- 4>&-
    setsid -f ip netns exec remote as-user -u git env -C / mock-forge 9443 $FORGE $FORGE/pem $FORGE_PASSWORD $FORGE_TOKEN \
        </dev/null &>$FORGE/errors 3>&- 4>&-
    for _ in $(seq 600); do
        if forge_listens; then return; fi
        sleep 0.05
    done
    return 1
}

# New repositories lab/repo.git, lab/other.git and public/repo.git, each with one commit on main.
fill_forge() {
    as_forge sh -ec 'rm -rf lab public seed objects/*; : >seen; git init -qb main seed; echo first >seed/file
        git -C seed add file; git -C seed -c user.name=Bob -c user.email=bob@lab commit -qm first
        for name in lab/repo lab/other public/repo; do git clone -q --bare seed $name.git; done'
    : >$FORGE/sshd.log
}

# Gives the user a key, the server's host key and a stored password.
give_forge_logins() {
    local home=/home/tester
    install -d -m 700 -o tester -g tester $home/.ssh
    install -m 600 -o tester -g tester /opt/forge-keys/user $home/.ssh/id_ed25519
    echo "* $(</opt/forge-keys/host.pub)" | as-user tee $home/.ssh/known_hosts >/dev/null
    echo "https://ada:$FORGE_PASSWORD@good.test%3a9443" | as-user tee $home/.git-credentials >/dev/null
    printf '%s\n' '[user]' 'name = Ada' 'email = ada@lab' '[init]' 'defaultBranch = main' '[credential]' 'helper = store' |
        as-user tee $home/.gitconfig >/dev/null
}

# forge_has REF [REPOSITORY]
forge_has() {
    as_forge git -C "${2:-lab/repo.git}" rev-parse -q --verify "$1" >/dev/null
}
