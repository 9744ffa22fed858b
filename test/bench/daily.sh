# The launch with a typical home, in a small repository and in one of 300,000 files.

umount /opt/lab/cache

USER_HOME=/home/tester
LARGE=/var/tmp/large
install -d -o tester $LARGE
as-user sh -ec '
    cd
    cp /etc/skel/.bashrc /etc/skel/.profile .
    mkdir -p .ssh .aws .cache/huggingface/hub .local/bin .local/pipx/venvs/tool/bin miniforge3/bin miniforge3/conda-meta
    touch .vimrc .condarc .bash_history .local/pipx/venvs/tool/bin/tool
    ln -s ~/.local/pipx/venvs/tool/bin/tool .local/bin
    git config --global user.name Tester
    git config --global user.email tester@example.org
    git config --global gc.auto 0'

# fill DIR DIRECTORIES FILES_IN_EACH
fill() {
    as-user bash -ec 'cd "$1"
        for dir in $(seq "$2"); do mkdir -p "src/$dir"; seq -f "src/$dir/file-%g.c" "$3" | xargs touch; done
        git init -q; git add .; git commit -qm first; echo KEY=made-up >.env' bash "$@"
}
fill "$PROJECT" 10 20
fill $LARGE 600 500

export PATH=$USER_HOME/.local/bin:$USER_HOME/miniforge3/bin:$PATH CONDA_PREFIX=$USER_HOME/miniforge3
compare daily -n bare "$MINIMAL_BWRAP true" -n small 'agent-sandbox true' -n large "agent-sandbox --project-dir $LARGE true"

bare=$(turn_ms daily bare)
report 'minimal bwrap jail' "$bare" ms
report 'typical home, 200 files / minimal bwrap' "$(calculate "$(turn_ms daily small) / $bare")" x at-most 3.0
report 'typical home, 300,000 files / minimal bwrap' "$(calculate "$(turn_ms daily large) / $bare")" x at-most 3.0
report 'mounts' "$(as-user agent-sandbox -q grep -c . /proc/self/mountinfo)" mounts
