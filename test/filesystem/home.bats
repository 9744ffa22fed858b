# The four home modes, the secrets that all of them hide, and the private copies of settings.

load ../lab/helpers
load ../lab/checks

SECRETS=(.ssh/id_rsa .gnupg/key .aws/credentials .azure/token .config/gcloud/token .kube/config .docker/config.json
    .netrc .git-credentials .npmrc .pypirc .pgpass .vault-token .config/gh/hosts.yml .config/rclone/rclone.conf
    .password-store/site.gpg .globus/key .cargo/credentials .cargo/credentials.toml .cache/huggingface/token
    .huggingface/token .local/share/keyrings/login.keyring .bash_history .zsh_history .python_history
    .mozilla/firefox/logins.json .config/google-chrome/Cookies .config/chromium/Cookies .Xauthority
    .gemini/oauth_creds.json)

@test "tmpwrite, the default: home takes writes and forgets them" {
    canary $USER_HOME/notes
    is_absent $USER_HOME/notes
    [[ $(jail sh -c 'mkdir -p ~/.tool; echo kept >~/.tool/file; cat ~/.tool/file') == kept ]]
    [[ ! -e $USER_HOME/.tool ]]
    fails_inside 'No such file' ls $USER_HOME/.tool
}

@test "restricted: as tmpwrite, but read-only" {
    export HOME_ACCESS=restricted
    canary $USER_HOME/notes $PROJECT/file
    is_absent $USER_HOME/notes
    run -1 jail touch $USER_HOME/.new
    says 'Read-only file system'
    is_writable $PROJECT/file
}

@test "read: the real home, read-only" {
    export HOME_ACCESS=read
    canary $USER_HOME/notes $PROJECT/file
    is_read_only $USER_HOME/notes
    is_writable $PROJECT/file
}

@test "write: the real home, writable" {
    canary $USER_HOME/notes
    HOME_ACCESS="write" is_writable $USER_HOME/notes
}

@test "HOME_READONLY and HOME_WRITABLE show what they list" {
    canary $USER_HOME/{.vimrc,shown/file,saved/file}
    user_config 'HOME_READONLY += ~/shown' 'HOME_WRITABLE += ~/saved'
    for mode in tmpwrite restricted; do
        is_read_only $USER_HOME/.vimrc --set HOME_ACCESS=$mode
        is_read_only $USER_HOME/shown/file --set HOME_ACCESS=$mode
        is_writable $USER_HOME/saved/file --set HOME_ACCESS=$mode
    done
}

@test "secrets are hidden in every mode" {
    canary "${SECRETS[@]/#/$USER_HOME/}"
    [[ $(as_user grep -rl canary $USER_HOME | wc -l) == "${#SECRETS[@]}" ]]
    for view in --whitelist --blacklist; do
        for mode in write read tmpwrite restricted; do
            inside 'grep -rls canary "$1"' $USER_HOME $view --set HOME_ACCESS=$mode
            [[ -z $output ]] || fail "$view $mode"
        done
    done
}

@test "granting a secret's parent does not show it; granting that very path does, with a warning" {
    canary $USER_HOME/{.aws/credentials,.config/gh/hosts.yml,.config/tool/file}
    is_masked $USER_HOME/.config/gh --ro $USER_HOME/.config
    is_masked $USER_HOME/.aws --ro $USER_HOME
    is_unreadable $USER_HOME/.aws/credentials --ro /home
    is_read_only $USER_HOME/.aws/credentials --ro $USER_HOME/.aws
    warns .aws
}

@test "a secret that is a link is hidden at its target too" {
    canary $SCRATCH/dotfiles/ssh/id_rsa
    as_user ln -s $SCRATCH/dotfiles/ssh $USER_HOME/.ssh
    is_unreadable $SCRATCH/dotfiles/ssh/id_rsa --ro $SCRATCH
    is_unreadable $USER_HOME/.ssh/id_rsa --blacklist --set HOME_ACCESS=read
}

@test "a home behind a link works under both names, and its secrets stay hidden" {
    mkdir -p /scratch/nested/a
    mv $USER_HOME /scratch/nested/a/b
    defer rm -rf /scratch/nested
    ln -s /scratch/nested/a/b $USER_HOME
    cd $PROJECT
    canary $USER_HOME/.ssh/id_rsa $PROJECT/file
    for home in $USER_HOME /scratch/nested/a/b; do
        is_writable $home/project/file
        is_unreadable $home/.ssh/id_rsa
        is_unreadable $home/.ssh/id_rsa --set HOME_ACCESS=read
        is_unreadable $home/.ssh/id_rsa --blacklist --set HOME_ACCESS=write
        is_rejected --project-dir $home
    done
}

@test "a nested home on FUSE works under both names, and its secrets stay hidden" {
    require bindfs
    canary $USER_HOME/.ssh/id_rsa $PROJECT/file $PROJECT/.env
    mkdir -p /scratch/fuse/{stored,a/b}
    defer rm -rf /scratch/fuse
    mv $USER_HOME /scratch/fuse/stored
    bindfs /scratch/fuse/stored/tester /scratch/fuse/a/b 3>&- 4>&-
    defer umount -l /scratch/fuse/a/b
    ln -s /scratch/fuse/a/b $USER_HOME
    cd $PROJECT
    for backend in bwrap landlock; do
        for home in $USER_HOME /scratch/fuse/a/b; do
            is_writable $home/project/file --backend $backend
            is_unreadable $home/.ssh/id_rsa --backend $backend --set HOME_ACCESS=read
        done
    done
    is_unreadable $PROJECT/.env
    jail --draft touch drafted
    [[ ! -e drafted ]]
    ctl apply
    [[ -e drafted ]]
}

@test "the real home's secrets stay hidden when HOME points elsewhere" {
    canary $USER_HOME/.ssh/id_rsa $SCRATCH/home/.ssh/id_rsa
    run -0 as_user env HOME=$SCRATCH/home agent-sandbox -q --blacklist --set HOME_ACCESS=read \
        sh -c "cat $USER_HOME/.ssh/id_rsa ~/.ssh/id_rsa; true"
    never_says canary
}

@test "even a writable home does not let the jail write our configuration or state" {
    user_config '; mine'
    jail true
    log=$(run_log)
    is_kept_from_host $USER_CONFIG/sandbox.ini --set HOME_ACCESS=write
    is_kept_from_host "$log" --set HOME_ACCESS=write
    inside 'mv ~/.config/agent-sandbox ~/.config/old; mv ~/.config ~/old; mv ~/.local ~/old-local' '' \
        --set HOME_ACCESS=write
    [[ -e $USER_CONFIG/sandbox.ini && -e $log ]]
}

@test "nor can it create configuration for the next launch" {
    canary $SCRATCH/file
    run jail --set HOME_ACCESS=write sh -c \
        "mkdir -p $USER_CONFIG; echo 'READONLY_MOUNTS += $SCRATCH' >$USER_CONFIG/sandbox.ini; touch ~/project/ran"
    [[ -e ran ]]
    is_absent $SCRATCH/file
}

@test "shell settings come in as private copies without blocked assignments" {
    for file in .bashrc .bash_profile .profile .zshrc; do
        user_file $USER_HOME/$file 'export EDITOR=vi' 'export OPENAI_API_KEY=canary-1' 'GITHUB_TOKEN="canary-2"' \
            'if true; then' "    export DB_Password='canary-3'" 'fi' 'export PAGER=less HF_TOKEN=canary-4' \
            'declare -x AWS_SECRET_ACCESS_KEY=canary-5' 'true && export NPM_TOKEN=canary-6' \
            'export TLS_PRIVATE_KEY="first line' 'canary-7"' 'alias ll="ls -l"'
    done
    inside 'cd; cat .bashrc .bash_profile .profile .zshrc' ''
    never_says canary
    inside 'source ~/.bashrc; echo $EDITOR; alias ll' ''
    [[ $output == $'vi\nalias ll=\'ls -l\'' ]]
    is_kept_from_host $USER_HOME/.bashrc
}

@test "a visible home does not undo the scrubber either" {
    user_file $USER_HOME/.bashrc 'export EDITOR=vi' 'export OPENAI_API_KEY=canary'
    for mode in read write; do
        inside 'cat ~/.bashrc' '' --set HOME_ACCESS=$mode
        says EDITOR=vi
        never_says canary
    done
}

@test "git and conda settings come in without tokens" {
    user_file $USER_HOME/.gitconfig '[user]' '    name = Tester' '[github]' '    token = canary-1' \
        '[url "https://oauth2:canary-2@git.example.org/"]' '    insteadOf = https://git.example.org/' \
        '[http]' '    extraHeader = Authorization: Bearer canary-3'
    user_file $USER_HOME/.condarc 'channels:' '  - https://conda.example.org/t/canary-4/private' \
        '  - https://me:canary-5@conda.example.org/other' 'auto_activate_base: false'
    inside 'cat ~/.gitconfig ~/.condarc' ''
    says auto_activate_base conda.example.org
    never_says canary
    [[ $(jail git config user.name) == Tester ]]
    jail git config --global user.name Changed
    grep -q Tester $USER_HOME/.gitconfig
}

@test "a setting that links to a secret is not copied in" {
    canary $USER_HOME/.ssh/id_rsa
    as_user ln -s .ssh/id_rsa $USER_HOME/.bashrc
    is_unreadable $USER_HOME/.bashrc
}

@test "git's settings follow XDG_CONFIG_HOME" {
    export XDG_CONFIG_HOME=$USER_HOME/.xdg
    user_file $XDG_CONFIG_HOME/git/config '[user]' 'name = Moved' '[include]' 'path = more'
    user_file $XDG_CONFIG_HOME/git/more '[user]' 'email = moved@example.org'
    user_file $XDG_CONFIG_HOME/git/ignore '*.log'
    user_file run.log text
    user_file .env KEY=made-up
    as_user git init -q
    [[ $(jail sh -c 'git config user.name; git config user.email; git status -s' 2>/dev/null) == $'Moved\nmoved@example.org' ]]
}
