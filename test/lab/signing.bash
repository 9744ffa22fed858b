# Made-up signing keys for the lab's user: `load ../lab/signing`.

SSH_KEY=$USER_HOME/.ssh/id_ed25519
ALLOWED_SIGNERS=$USER_HOME/.ssh/allowed_signers

git_setting() {
    as_user git config --global "$@"
}

# A repository with one unsigned commit, and a user who signs by default.
signing_user() {
    git_setting user.name 'Ada Tester'
    git_setting user.email ada@example.test
    git_setting init.defaultBranch main
    as_user git init -q
    as_user git commit -q --allow-empty -m first
    git_setting commit.gpgSign true
    git_setting tag.gpgSign true
}

# new_ssh_key FILE [PASSPHRASE]: it becomes an allowed signer.
new_ssh_key() {
    as_user mkdir -p "$USER_HOME/.ssh" "$(dirname "$1")"
    as_user ssh-keygen -q -t ed25519 -N "${2-}" -C ada@laptop -f "$1"
    echo "ada@example.test $(cut -d' ' -f1,2 "$1.pub")" | as_user tee -a "$ALLOWED_SIGNERS" >/dev/null
}

# signs_with_ssh [PASSPHRASE]
signs_with_ssh() {
    new_ssh_key "$SSH_KEY" "$@"
    git_setting gpg.format ssh
    # shellcheck disable=SC2088
    git_setting user.signingkey '~/.ssh/id_ed25519.pub'
    git_setting gpg.ssh.allowedSignersFile "$ALLOWED_SIGNERS"
}

# signs_with_gpg [PASSPHRASE]: git finds the key by the committer's name.
signs_with_gpg() {
    defer as-user gpgconf --kill all
    as_user mkdir -m 700 "$USER_HOME/.gnupg"
    user_file "$USER_HOME/.gnupg/gpg-agent.conf" 's2k-count 65536' disable-scdaemon
    as_user gpg -q --batch --pinentry-mode loopback --passphrase "${1-}" \
        --quick-generate-key 'Ada Tester <ada@example.test>' ed25519 sign never 2>/dev/null
    as_user gpgconf --kill all
}

start_ssh_agent() {
    export SSH_AUTH_SOCK=$SCRATCH/agent
    background as-user ssh-agent -D -a "$SSH_AUTH_SOCK" >/dev/null
    wait_for test -S "$SSH_AUTH_SOCK"
}

# signature_of [COMMIT]: G for a good one and N for none, as git outside sees it.
signature_of() {
    as_user git log -1 --format='%G?' "$@"
}
