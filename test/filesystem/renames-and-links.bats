# What a jail can do to the names that this launch and the next rely on.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/checks
load ../lab/nesting

@test "an agent gets no inner sandbox where it could rename a mask" {
    nesting_agent
    jail --agent nester unshare -Urm true
    canary .env
    admin_config 'PROJECT_SECRETS += .env'
    fails_inside 'bwrap: ' --agent nester bash -c "$RENAME .env moved"
    says 'NESTED_SANDBOXES is off' .env
    fails_inside 'bwrap: ' --agent nester bash -c "$RENAME .env moved"
    never_says NESTED_SANDBOXES
    [[ -e .env ]]
}

@test "a user who asks for nesting is told of that, and an admin's block still holds" {
    canary key
    run -0 jail --set NESTED_SANDBOXES=true --hide key bash -c "$RENAME key moved"
    says 'could rename' key
    admin_config "EXTRA_BLOCKED_PATHS += $PROJECT/moved"
    fails_inside 'bwrap: ' --set NESTED_SANDBOXES=true bash -c "$RENAME moved again"
    [[ -e moved ]]
    is_rejected --set SECCOMP=off
    says 'could rename' moved
}

@test "nor does the user's rule on or above an admin's path free it" {
    canary data/key later
    for rule in DENIED_WRITABLE_PATHS EXTRA_BLOCKED_PATHS; do
        admin_config "$rule += $PROJECT/data/key"
        for own in --ro=data/key --hide=data/key --ro=data --hide=data "--set=DENIED_WRITABLE_PATHS=$PROJECT/later"; do
            run -0 jail --set NESTED_SANDBOXES=true $own sh -c 'unshare -Urm true || echo flat'
            says flat
            run -125 jail --set SECCOMP=off $own true
            says "could rename $PROJECT/data/key"
        done
    done
    admin_config ''
    jail --set NESTED_SANDBOXES=true --hide data unshare -Urm true
}

@test "hooks that were swapped from an inner sandbox are set aside" {
    nesting_agent
    as_user git init -q
    run -0 jail --agent nester bash -c "${RENAME/./.git} hooks old; mkdir .git/hooks; echo planted >.git/hooks/pre-commit"
    says pre-commit
    [[ ! -e .git/hooks/pre-commit ]]
}

@test "a mount that arrives beneath a read-only grant is not writable" {
    mkdir -p /srv/shared
    mount -t tmpfs tmpfs /srv/shared
    defer umount -R /srv/shared
    mount --make-shared /srv/shared
    mkdir /srv/shared/late
    for grant in --rw=/srv/shared --ro=/srv/shared --blacklist; do
        hold_jail 'touch /srv/shared/late/file' $grant
        mount -t tmpfs tmpfs /srv/shared/late
        release_jail
        if [[ $grant == --rw* ]]; then [[ -e /srv/shared/late/file ]]; else [[ ! -e /srv/shared/late/file ]]; fi
        umount /srv/shared/late
    done
}

@test "a planted link does not choose the project, its section or its variables" {
    user_file $SCRATCH/elsewhere/variables NAME=canary
    jail sh -c "ln -s $SCRATCH/elsewhere sub; ln -s . deploy"
    is_rejected --project-dir sub
    says "$PROJECT/sub"
    as_user sh -c 'cd sub; git init -q; git -c user.name=T -c user.email=t@example.org commit -q --allow-empty -m first'
    is_rejected --project-dir sub --worktree branch
    is_rejected --project-dir sub --draft
    [[ ! -e $SCRATCH/elsewhere.branch && ! -e $STATE/drafts ]]
    is_rejected --env-file sub/variables
    user_config "[project $PROJECT/deploy]" "EXTRA_WRITABLE_PATHS += $SCRATCH"
    is_rejected
    as_user ln -s project $USER_HOME/own-link
    user_config "[project $USER_HOME/own-link]" "READONLY_MOUNTS += $SCRATCH"
    is_readable $SCRATCH/elsewhere/variables --project-dir $USER_HOME/own-link
}

@test "nor does one in a /tmp that was shared" {
    canary $SCRATCH/file
    jail --set PRIVATE_TMP=false ln -s $SCRATCH /tmp/results
    defer rm /tmp/results
    is_rejected --ro /tmp/results
}

@test "a link on the way to our configuration cannot be given to a jail" {
    as_user mkdir $USER_HOME/{.config,dotfiles}
    as_user ln -s ../dotfiles $USER_CONFIG
    jail true
    is_rejected --rw $USER_HOME/.config
    says $USER_CONFIG
    run -0 jail --set HOME_ACCESS=write true
    says "can replace the link $USER_CONFIG"
}

@test "a read-only file in the project stays so when it is replaced from outside" {
    canary Makefile
    hold_jail 'timeout 20 sh -c "while test -w Makefile; do sleep 0.05; done"' --ro Makefile
    as_user sed -i s/canary/edited/ Makefile
    release_jail
    ((status == 0))
}

@test "a project whose name looks like a pattern is guarded" {
    user_config 'EXTRA_BLOCKED_PATHS += *.private'
    canary "$SCRATCH/run[1]/a.private"
    run -0 jail --project-dir "$SCRATCH/run[1]" sh -c 'cat a.private; echo planted >.envrc'
    never_says canary
    [[ ! -e "$SCRATCH/run[1]/.envrc" ]]
}
