# bats file_tags=slow
# seconds: 35
# Commits and tags are signed outside, with real git, gpg and ssh-keygen.
load ../lab/helpers
load ../lab/signing

COMMIT=(git commit -q --allow-empty -m change)
TREE=4b825dc642cb6eb9a060e54bf8d69288fbee4904
PERSON='Ada Tester <ada@example.test> 1700000000 +0100'

setup() {
    lab_setup
    require gpg ssh-keygen ssh-agent
    signing_user
}

sign_records() {
    jq -r 'select(.event == "sign") | [.decision, .format, .object] | join(" ")' "$(run_log)"
}

signer_of() {
    as_user git -c gpg.ssh.program=ssh-keygen log -1 --format=%GK
}

fingerprint() {
    ssh-keygen -lf "$1.pub" | cut -d' ' -f2
}

a_days_work() {
    run -0 jail --git-sign sh -ec 'git switch -qc topic; echo 1 >a; git add a; git commit -qm topic
        git switch -q main; echo 2 >b; git add b; git commit -S -qm main
        git switch -qc rebased topic; git rebase -q main
        git switch -qc picked main; git cherry-pick -x topic
        git tag -m topic signed-topic topic; git switch -q main; git merge -q --no-edit signed-topic
        git commit -q --amend -m merged; git tag -s -m release v1
        git verify-commit HEAD; git verify-tag v1; git log -1 --format="inside: %G?"'
    says 'inside: G'
    run -0 as_user git verify-commit topic rebased picked main main~
    run -0 as_user git verify-tag v1 signed-topic
    run -0 sign_records
    says "allowed $1 commit of tree $(as_user git rev-parse 'main^{tree}')" "allowed $1 tag v1"
    ((${#lines[@]} == 8))
}

@test "an ssh key signs commits, tags, rebases, merges and cherry-picks, which verify inside and outside" {
    signs_with_ssh
    a_days_work ssh
    run -0 ctl report
    says Signed 'signing tag v1'
    run -0 jail --git-sign --dry-run true
    says signing "$SSH_KEY.pub"
}

@test "so does a gpg key" {
    signs_with_gpg
    a_days_work openpgp
}

# bats test_tags=matrix
@test "signing works on firejail and Landlock" {
    signs_with_gpg
    for backend in firejail landlock; do
        run -0 jail --backend $backend --git-sign sh -c "${COMMIT[*]} && git verify-commit HEAD"
        [[ $(signature_of) == G ]]
        fails_inside --git-sign --backend $backend "${COMMIT[@]}" -S
    done
    signs_with_ssh
    run -0 jail --backend landlock --git-sign sh -c "${COMMIT[*]} && git verify-commit HEAD"
}

# searched TEXT OPTION...: leaves in $output where the text is in a jail that has just signed.
searched() {
    background as-user agent-sandbox -q "${@:2}" sh -c \
        "${COMMIT[*]} && git verify-commit HEAD && touch ready && timeout 60 sh -c 'until [ -e go ]; do sleep 0.1; done'"
    local launcher=$!
    wait_for test -e ready
    run -0 search-jail "$1" "$(pgrep -o -u tester -x enter)"
    touch go
    wait $launcher
    rm ready go
}

@test "the private key is nowhere in the jail" {
    signs_with_gpg
    secret=$(grep -aoh '(d *#[0-9A-F]\{16\}' "$USER_HOME"/.gnupg/private-keys-v1.d/* | cut -d'#' -f2)
    ((${#secret} == 16))
    searched "$secret" --git-sign
    [[ $output == searched ]]
    searched "$secret" --rw "$USER_HOME/.gnupg"
    says "file /proc/"

    # Outside ~/.ssh, and with the home shown.
    SSH_KEY=$USER_HOME/keys/signing
    signs_with_ssh
    git_setting user.signingkey "$SSH_KEY"
    secret=$(sed -n 5p "$SSH_KEY")
    searched "$secret" --git-sign --set HOME_ACCESS=read
    [[ $output == searched ]]
    searched "$secret" --set HOME_ACCESS=read --ro "$ALLOWED_SIGNERS"
    says keys/signing
}

@test "a key in the ssh-agent is named by its file, literally, or by a command" {
    signs_with_ssh
    start_ssh_agent
    as_user ssh-add -q "$SSH_KEY"
    rm "$SSH_KEY"
    for key in "$SSH_KEY.pub" "key::$(<"$SSH_KEY.pub")" "$(<"$SSH_KEY.pub")"; do
        git_setting user.signingkey "$key"
        run -0 jail --git-sign "${COMMIT[@]}"
        [[ $(signature_of) == G ]]
    done
    git_setting --unset user.signingkey
    git_setting gpg.ssh.defaultKeyCommand 'ssh-add -L'
    run -0 jail --git-sign "${COMMIT[@]}"
    [[ $(signature_of) == G ]]
    fails_inside 'connect' --git-sign env "SSH_AUTH_SOCK=$SSH_AUTH_SOCK" ssh-add -L
    git_setting gpg.ssh.defaultKeyCommand 'sh "$HOME"/project/key.sh'
    fails_inside "names $PROJECT/key.sh" --git-sign "${COMMIT[@]}"
}

# bats test_tags=matrix
@test "includeIf chooses the key by the repository's place, as git does" {
    signs_with_ssh
    new_ssh_key "$USER_HOME/.ssh/work"
    user_file "$USER_HOME/.gitconfig-work" '[user]' 'signingkey = ~/.ssh/work'
    # shellcheck disable=SC2088
    for row in 'work gitdir:~/project/' 'work gitdir/i:PROJECT/' 'work gitdir:./pro*/.git' 'id_ed25519 gitdir:~/project' \
        'id_ed25519 gitdir:~/other/'; do
        git_setting "includeIf.${row#* }.path" .gitconfig-work
        as_user "${COMMIT[@]}"
        [[ $(signer_of) == "$(fingerprint "$USER_HOME/.ssh/${row% *}")" ]]
        run -0 jail --git-sign "${COMMIT[@]}"
        [[ $(signer_of) == "$(fingerprint "$USER_HOME/.ssh/${row% *}")" ]]
        git_setting --remove-section "includeIf.${row#* }"
    done
}

@test "the project chooses neither the key nor the program" {
    signs_with_ssh
    new_ssh_key "$USER_HOME/.ssh/work"
    user_script "$PROJECT/signer" "touch $SCRATCH/ran" 'exec ssh-keygen "$@"'
    as_user git config gpg.ssh.program "$PROJECT/signer"
    run -0 jail --git-sign "${COMMIT[@]}"
    [[ ! -e $SCRATCH/ran && $(signer_of) == "$(fingerprint "$SSH_KEY")" ]]

    as_user git config user.signingkey "$USER_HOME/.ssh/work"
    fails_inside "only the ssh key '$SSH_KEY.pub' is offered" --git-sign "${COMMIT[@]}"
    [[ ! -e $SCRATCH/ran ]]
    run -0 sign_records
    says 'denied ssh commit'
    as_user "${COMMIT[@]}"
    [[ -e $SCRATCH/ran && $(signer_of) == "$(fingerprint "$USER_HOME/.ssh/work")" ]]
}

@test "nothing that a jail could have written is used outside" {
    signs_with_gpg
    user_script "$PROJECT/gpg" "touch $SCRATCH/ran" 'exec gpg "$@"'
    git_setting gpg.program "$PROJECT/gpg"
    fails_inside 'where a jail could have written it' --git-sign "${COMMIT[@]}"
    git_setting --unset gpg.program

    user_file "$PROJECT/included" '[user]' 'signingkey = another@example.test'
    git_setting include.path "$PROJECT/included"
    fails_inside "only the openpgp key 'Ada Tester <ada@example.test>' is offered" --git-sign "${COMMIT[@]}"
    git_setting --unset include.path

    user_file "$PROJECT/gpg.conf" '# empty'
    as_user ln -s "$PROJECT/gpg.conf" "$USER_HOME/.gnupg/gpg.conf"
    fails_inside "a jail could have written $USER_HOME/.gnupg/gpg.conf" --git-sign "${COMMIT[@]}"
    [[ ! -e $SCRATCH/ran ]]

    rm "$USER_HOME/.gnupg/gpg.conf"
    as_user cp "$PROJECT/gpg" "$SCRATCH/gpg"
    git_setting gpg.program "$SCRATCH/gpg"
    run -0 jail --git-sign sh -c "${COMMIT[*]} && git verify-commit HEAD"
    [[ -e $SCRATCH/ran ]]
}

@test "only well-formed commits and tags are signed" {
    signs_with_gpg
    head="tree $TREE\nauthor $PERSON\ncommitter $PERSON\n"
    tag="object $TREE\ntype tree\ntag v1\ntagger $PERSON\n"
    user_script sign 'printf "$1" | /run/agent-sandbox/sign-openpgp --status-fd=2 -bsau "Ada Tester <ada@example.test>"'
    run -0 jail --git-sign sh -ec 'for text; do ./sign "$text"; done' - "$head\nmessage\n" "$tag\n" "${head}change-id x\n\n"
    bad=('' 'I owe you money\n' "$head" "$head\nNUL\\0" "x$head\n" "${head}author $PERSON\n\n" "${head}gpgsig x\n\n"
        "${head/1700000000/soon}\n" "${head/4b82/4B82}\n" "${tag/tree/pear}\n" "${tag}more x\n\n" "${tag/v1/v 1}\n"
        'certificate version 0.1\npusher x\n\n')
    run -0 jail --git-sign sh -c 'for text; do ./sign "$text" || echo refused; done' - "${bad[@]}"
    never_says BEGIN
    says "only git's commits and tags are signed"
    (($(grep -c '^refused' <<<"$output") == ${#bad[@]} && $(sign_records | grep -c ^denied) == ${#bad[@]}))
}

@test "an ssh signature is good only in the namespace git" {
    signs_with_ssh
    printf '%s\n' "tree $TREE" "author $PERSON" "committer $PERSON" '' | user_file object
    fails_inside "$SSH_KEY" --git-sign /run/agent-sandbox/sign-ssh -Y sign -n file -f "$SSH_KEY.pub" object
    run -0 jail --git-sign /run/agent-sandbox/sign-ssh -Y sign -n git -f "$SSH_KEY.pub" object
    run -0 ssh-keygen -Y check-novalidate -n git -s object.sig <object
    run ! ssh-keygen -Y check-novalidate -n file -s object.sig <object
}

@test "a garbled request is refused, and the next one is served" {
    signs_with_ssh
    user_file garble.py 'import socket' 'for text in b"", b"\xff" * 9, b"\0\0\0\4junk":' \
        '    s = socket.socket(socket.AF_UNIX); s.connect("/run/agent-sandbox/signer")' \
        '    s.sendall(text); s.shutdown(socket.SHUT_WR); print(s.recv(999))'
    run -0 jail --git-sign sh -c "python3 garble.py && ${COMMIT[*]}"
    says 'cut short' 'over 8 MiB' garbled
    [[ $(signature_of) == G ]]
}

@test "a key that needs its passphrase fails at once, and signs when it has been unlocked outside" {
    signs_with_gpg sesame
    fails_inside 'needs its passphrase' --git-sign "${COMMIT[@]}"
    says 'gpg --sign'
    as_user gpg --batch --pinentry-mode loopback --passphrase sesame --sign </dev/null >/dev/null
    run -0 jail --git-sign "${COMMIT[@]}"

    signs_with_ssh sesame
    start_ssh_agent
    fails_inside 'needs its passphrase' --git-sign "${COMMIT[@]}"
    says ssh-add
    user_script "$SCRATCH/ask" 'echo sesame'
    SSH_ASKPASS=$SCRATCH/ask SSH_ASKPASS_REQUIRE=force as_user ssh-add -q "$SSH_KEY"
    run -0 jail --git-sign "${COMMIT[@]}"
    [[ $(signature_of) == G ]]
}

@test "a revoked key is bad inside too, and an admin's block keeps the lists out" {
    signs_with_ssh
    as_user "${COMMIT[@]}"
    run -0 jail --git-sign git verify-commit HEAD
    as_user cp "$SSH_KEY.pub" "$USER_HOME/.ssh/revoked"
    git_setting gpg.ssh.revocationFile "$USER_HOME/.ssh/revoked"
    run ! as_user git verify-commit HEAD
    fails_inside 'Could not verify' --git-sign git verify-commit HEAD
    git_setting --unset gpg.ssh.revocationFile
    admin_config "EXTRA_BLOCKED_PATHS = $ALLOWED_SIGNERS"
    fails_inside 'No principal matched' --git-sign git verify-commit HEAD
}

@test "without the option, commits are unsigned, the user is told once, and the agent's note says so" {
    signs_with_gpg
    run -0 jail sh -c "${COMMIT[*]} && git tag -m v v1 && cat /run/agent-sandbox/note.md"
    says 'commits and tags in the jail are unsigned' 'start with --git-sign' 'Commits and tags are unsigned here'
    [[ $(signature_of) == N ]]
    run -0 jail "${COMMIT[@]}"
    [[ -z $output ]]
    fails_inside --git-sign "${COMMIT[@]}" -S
    fails_inside --git-sign git tag -s -m v v2
    run_inside sandbox-why "$USER_HOME/.gnupg"
    says --git-sign
    user_config 'GIT_SIGN = true'
    fails_inside --git-sign --profile untrusted "${COMMIT[@]}" -S
    admin_config 'GIT_SIGN = false'
    run -0 jail --git-sign "${COMMIT[@]}"
    says overruled
    [[ $(signature_of) == N ]]
}

@test "the same holds if the repository's or the system's configuration asks for signatures" {
    git_setting --remove-section commit
    git_setting --remove-section tag
    run -0 jail cat /run/agent-sandbox/note.md
    never_says unsigned
    as_user git config commit.gpgSign yes
    as_user git config gpg.format ssh
    run -0 jail "${COMMIT[@]}"
    says '.git/config has git sign'
    as_user git config --unset commit.gpgSign
    defer rm /etc/gitconfig
    root_file /etc/gitconfig '[commit]' gpgsign
    run -0 jail "${COMMIT[@]}"
}

@test "a key that is granted on purpose, or made in the jail, still signs there" {
    signs_with_gpg
    run -0 jail --rw "$USER_HOME/.gnupg" "${COMMIT[@]}"
    never_says unsigned
    [[ $(signature_of) == G ]]
    signs_with_ssh
    run -0 jail --ro "$USER_HOME/.ssh" "${COMMIT[@]}"
    [[ $(signature_of) == G ]]
    for option in --git-sign --quiet; do
        run -0 jail $option sh -c "ssh-keygen -q -N '' -t ed25519 -f /tmp/own && ${COMMIT[*]} -S/tmp/own"
        [[ $(signature_of) == U ]]
    done
}

@test "with no key to sign with, the launch warns, and the signer starts only when it is asked" {
    git_setting gpg.format ssh
    run -0 jail --git-sign true
    says 'GIT_SIGN cannot sign' 'neither user.signingkey nor'
    signs_with_ssh
    background as-user agent-sandbox -q --git-sign sh -c \
        "touch ready; timeout 60 sh -c 'until [ -e go ]; do sleep 0.1; done'; ${COMMIT[*]}; exec sleep 60"
    wait_for test -e ready
    run ! pgrep -u tester -x git-signer
    touch go
    wait_for pgrep -u tester -x git-signer
    ctl stop
}

# bats test_tags=matrix
@test "an X.509 certificate signs through gpgsm" {
    require gpgsm
    defer as-user gpgconf --kill all
    as_user mkdir -m 700 "$USER_HOME/.gnupg"
    user_file "$USER_HOME/.gnupg/gpgsm.conf" disable-crl-checks
    printf '%s\n' %no-protection 'Key-Type: RSA' 'Key-Length: 2048' 'Key-Usage: sign, cert' 'Serial: random' \
        'Name-DN: CN=Ada Tester' 'Name-Email: ada@example.test' |
        as_user sh -c 'gpgsm -q --batch --pinentry-mode loopback --passphrase-fd 5 --gen-key 5</dev/null | gpgsm -q --import'
    user_file "$USER_HOME/.gnupg/trustlist.txt" \
        "$(as_user gpgsm --with-colons -K | awk -F: '$1 == "fpr" { print $10 }') S relax"
    as_user gpgconf --kill all
    git_setting gpg.format x509
    git_setting user.signingkey ada@example.test
    run -0 jail --git-sign "${COMMIT[@]}"
    run -0 as_user git verify-commit HEAD
}
