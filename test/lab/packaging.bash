# For suites that build and install from a checkout: `load ../lab/packaging`.

load ../lab/helpers
load ../lab/checks
load ../lab/agents
load ../lab/modules

BATS_TEST_TIMEOUT=400
CHECKOUT=$SCRATCH/checkout

# A repository of the files as they are now, committed or not. Most builds are not optimised, to be quick.
setup() {
    lab_setup
    as_user mkdir "$CHECKOUT"
    tar -c -C /src --exclude=./build --exclude=./.git . | as_user tar -x -C "$CHECKOUT"
    as_user sh -c "cd $CHECKOUT && git init -qb main && git add . && git -c user.name=T -c user.email=t@example.org commit -qm All"
    PATH=${PATH//$PREFIX\/bin:/}
    export MAKEFLAGS=-sj2 CFLAGS=-O0 WERROR=-Werror
}

# ignores_library_path PROGRAM: a C library in the project is not loaded.
ignores_library_path() {
    user_file "$PROJECT/planted/libc.so.6" planted
    run ! as_user env LD_LIBRARY_PATH="$PROJECT/planted" /bin/true
    as_user env LD_LIBRARY_PATH="$PROJECT/planted" "$1" --version
}

# does_the_main_job [PREFIX...]: the prefix is a command that runs its arguments.
does_the_main_job() {
    rm -rf "${SCRATCH:?}"/*
    canary "$USER_HOME/.ssh/id_rsa"
    start_model 127.0.0.1:8080 'echo made >result.txt; cat ~/.ssh/id_rsa; sandbox-why ~/.ssh; mail; echo "mail: $?"'
    prepare_agent gemini
    run -0 "$@" agent-sandbox "${AGENT_TURN[@]}"
    says "$MODEL_FINISHED"
    [[ $(<result.txt) == made ]]
    run -0 model_tool_output
    says '.ssh/id_rsa: No such file or directory' 'mail: 77'
}
