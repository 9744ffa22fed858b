# bats file_tags=slow
# seconds: 30
# Toolchains, caches, and work that would otherwise be lost.

load ../lab/helpers
load ../lab/checks

# runs_same NAME: the command gives the same output inside, and is not there with FOLLOW_TOOLCHAINS off.
runs_same() {
    [[ $(jail "$@") == "$(as_user "$@")" ]]
    run -127 jail --set FOLLOW_TOOLCHAINS=false "$@"
}

@test "an installation on PATH runs as the same program, read-only" {
    for prefix in $USER_HOME/.nvm/versions/node/v1 $USER_HOME/opt/tool $SCRATCH/apps/tool/1.0; do
        user_script $prefix/bin/tool 'echo "$0"; cat "${0%/*}/../share/data"'
        canary $prefix/share/data
        PATH=$prefix/bin:$PATH runs_same tool
        PATH=$prefix/bin:$PATH is_read_only $prefix/share/data
    done
}

@test "links in ~/.local/bin are followed, and the rest of ~/.local is not shown" {
    user_script $USER_HOME/.local/pipx/venvs/tool/bin/tool 'echo pipx'
    user_script $USER_HOME/Downloads/single 'echo single'
    canary $USER_HOME/{.local/share/private,Downloads/private}
    as_user mkdir $USER_HOME/.local/bin
    as_user ln -s $USER_HOME/{.local/pipx/venvs/tool/bin/tool,Downloads/single} $USER_HOME/.local/bin
    export PATH=$USER_HOME/.local/bin:$PATH
    runs_same tool
    runs_same single
    is_absent $USER_HOME/.local/share/private
    is_absent $USER_HOME/Downloads/private
}

@test "home, secrets and data beside a bin directory are never shown" {
    user_script $SCRATCH/lab/bin/tool 'echo lab'
    user_script $USER_HOME/.cargo/bin/cargo 'echo cargo'
    canary $USER_HOME/{notes,.ssh/bin/id_rsa,.cargo/credentials.toml,.rustup/settings.toml} $SCRATCH/lab/{patients,share}/data
    export PATH=$USER_HOME:$USER_HOME/bin:$USER_HOME/.ssh/bin:$USER_HOME/.cargo/bin:$SCRATCH/lab/bin:$PATH
    runs_same tool
    runs_same cargo
    is_readable $USER_HOME/.rustup/settings.toml
    for path in $USER_HOME/{notes,.ssh/bin/id_rsa,.cargo/credentials.toml} $SCRATCH/lab/{patients,share}/data; do
        is_absent $path
    done
}

@test "a link that a jail planted is not followed, from this project or another" {
    canary $SCRATCH/private/bin/data
    is_readable $SCRATCH/private/bin/data --ro $SCRATCH/private
    jail sh -c "ln -s $SCRATCH/private .venv; mkdir bin; ln -s $SCRATCH/private/bin/data bin/tool"
    export PATH=$PROJECT/.venv/bin:$PROJECT/bin:$PATH VIRTUAL_ENV=$PROJECT/.venv
    is_absent $SCRATCH/private/bin/data
    as_user mkdir $SCRATCH/second
    is_absent $SCRATCH/private/bin/data --project-dir $SCRATCH/second
}

@test "the command itself and a library behind LD_LIBRARY_PATH are shown" {
    canary $SCRATCH/work/private
    as_user mkdir $SCRATCH/libraries
    as_user gcc -shared -o $SCRATCH/libraries/libanswer.so -xc - <<<'int answer(void) { return 42; }'
    as_user gcc -o $SCRATCH/work/program -xc - -L$SCRATCH/libraries -lanswer <<<'int answer(void); int main(void) { return answer(); }'
    run -42 as_user env LD_LIBRARY_PATH=$SCRATCH/libraries agent-sandbox -q $SCRATCH/work/program
    run -127 jail $SCRATCH/work/program
    says libanswer.so
    user_script $SCRATCH/work/list 'ls "${0%/*}"'
    [[ $(jail $SCRATCH/work/list) == list ]]
}

@test "module load works inside, for a site's tree" {
    user_script $SCRATCH/site/software/tool/bin/tool 'echo loaded'
    user_file $SCRATCH/site/modulefiles/tool/1.lua "prepend_path('PATH', '$SCRATCH/site/software/tool/bin')"
    canary $SCRATCH/site/data/file
    run -0 as_user bash -c ". /usr/share/lmod/lmod/init/bash; module use $SCRATCH/site/modulefiles
        agent-sandbox -q bash -c 'module load tool && tool; cat $SCRATCH/site/data/file; true'"
    says loaded 'No such file'
}

@test "conda activate works inside, for an installation in home" {
    use_tool conda
    as_user conda create -qy --offline -p $USER_HOME/miniforge3
    as_user conda create -qy --offline -p $USER_HOME/miniforge3/envs/work
    user_script $USER_HOME/miniforge3/envs/work/bin/tool 'echo "in $CONDA_PREFIX"'
    run -0 as_user bash -c 'eval "$(conda shell.bash hook)"; conda activate ~/miniforge3
        agent-sandbox -q bash -c "eval \"\$(conda shell.bash hook)\"; conda activate ~/miniforge3/envs/work; tool"'
    says "in $USER_HOME/miniforge3/envs/work"
}

@test "gcc builds, and pip and npm install into the project" {
    use_tool node
    jail sh -c 'echo "int main(void) { return 0; }" | gcc -o program -xc - && ./program'
    user_file wheel/tiny.py 'print("from pip")'
    user_file wheel/tiny-1.dist-info/METADATA 'Metadata-Version: 2.1' 'Name: tiny' 'Version: 1'
    user_file wheel/tiny-1.dist-info/WHEEL 'Wheel-Version: 1.0' 'Root-Is-Purelib: true' 'Tag: py3-none-any'
    user_file wheel/tiny-1.dist-info/RECORD 'tiny.py,,'
    user_file tiny/package.json '{"name": "tiny", "version": "1.0.0"}'
    user_file tiny/index.js 'console.log("from npm")'
    run -0 jail sh -ec 'cd wheel; python3 -m zipfile -c ../tiny-1-py3-none-any.whl *; cd ..
        python3 -m venv .venv; .venv/bin/pip -q install --no-index *.whl
        npm pack ./tiny; npm install --offline --no-audit --prefix . ./tiny-1.0.0.tgz'
    [[ $(as_user .venv/bin/python -c 'import tiny') == 'from pip' && $(as_user node -e 'require("tiny")') == 'from npm' ]]
}

@test "caches persist for the project, apart from the host's and other projects'" {
    canary $USER_HOME/.cache/pip/wheel
    is_absent $USER_HOME/.cache/pip/wheel
    jail sh -c 'echo one >~/.cache/kept; echo two >~/.npm/kept'
    [[ $(jail sh -c 'cat ~/.cache/kept ~/.npm/kept') == $'one\ntwo' && ! -e $USER_HOME/.cache/kept ]]
    as_user mkdir $SCRATCH/second
    fails_inside 'No such file' --project-dir $SCRATCH/second cat $USER_HOME/.cache/kept
}

@test "CACHE_DIR moves them, and other projects' stay hidden there" {
    user_config "CACHE_DIR = $SCRATCH/caches"
    jail sh -c 'echo one >~/.cache/kept'
    [[ $(cat $SCRATCH/caches/agent-sandbox/projects/*/.cache/kept) == one ]]
    run -0 jail --ro $SCRATCH find $SCRATCH -name kept -o -name caches
    [[ $output == "$SCRATCH/caches" ]]
}

@test "the host's model caches are readable, and its tokens are not" {
    canary $USER_HOME/.cache/huggingface/{hub/model,token}
    is_read_only $USER_HOME/.cache/huggingface/hub/model
    is_absent $USER_HOME/.cache/huggingface/token
}

@test "a link left in the cache does not lead the next launch outside" {
    jail ln -s $SCRATCH $USER_HOME/.cache/huggingface
    canary $USER_HOME/.cache/huggingface/hub/model
    is_readable $USER_HOME/.cache/huggingface/hub/model
    [[ ! -e $SCRATCH/hub ]]
}

@test "what is saved in the throw-away home is kept and named; dot-directories and our own files are not" {
    user_file $USER_HOME/dotfiles/bashrc 'alias a=b'
    as_user ln -s dotfiles/bashrc $USER_HOME/.bashrc
    run -0 jail sh -c 'mkdir ~/.tool; echo x >~/.tool/state'
    [[ -z $output ]]
    run -0 jail sh -c 'mkdir ~/results; echo one >~/results/table; echo two >../beside'
    says results beside
    kept=$(dirname "$(run_log)")/home
    [[ $(cat "$kept"/{results/table,beside}) == $'one\ntwo' && $(ls -A "$kept") == $'beside\nresults' ]]
}

@test "also after a killed run" {
    background as-user agent-sandbox -q sh -c 'echo one >~/report; touch saved; sleep 300'
    wait_for test -e saved
    kill -KILL "$(pgrep -u tester -x agent-sandbox)"
    wait_for nothing_runs
    run -0 jail true
    says report
    [[ $(cat $USER_HOME/.local/state/agent-sandbox/runs/*/home/report) == one ]]
}

@test "a write beside a project outside home is refused" {
    as_user mkdir $SCRATCH/work
    as_user touch $SCRATCH/beside
    fails_inside Read-only --project-dir $SCRATCH/work touch ../beside
}

@test "--timeout ends the run with status 124, also when TERM is ignored" {
    run -124 jail --timeout 1s sh -c 'trap "" TERM; sleep 300'
    says TIME_LIMIT
    jail --timeout 1h30m true
}

@test "a virtualenv in the project finds its Python in a listed place" {
    user_script $USER_HOME/.local/share/uv/python/cpython/bin/python3 'echo managed'
    as_user mkdir -p .venv/bin
    as_user ln -s $USER_HOME/.local/share/uv/python/cpython/bin/python3 .venv/bin/python
    runs_same .venv/bin/python
}

@test "a write beside a project in /tmp is refused too" {
    as_user mkdir -p /tmp/area/work
    fails_inside Read-only --project-dir /tmp/area/work touch ../beside
}

@test "a blocked name inside quotes does not damage the shell's settings" {
    user_file $USER_HOME/.bashrc 'alias k="env | grep ^AWS_PROFILE="' 'eval "export MY_TOKEN=canary"' \
        "# don't: export OLD_TOKEN=canary's" 'LAST=reached'
    run -0 jail bash -c '. ~/.bashrc; cat ~/.bashrc; echo "[$LAST]"'
    says '[reached]'
    never_says canary
}
