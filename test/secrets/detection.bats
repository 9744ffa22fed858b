# Secrets that are found by their values or by common names, and the file of --env-file.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/checks
load ../lab/backends

TAIL=madeUp0123456789madeUp0123456789

@test "bare and lower-case names of secrets are removed" {
    names=(API_KEY SECRET_KEY hf_token TOKEN secret api_key openai_api_key OPENAI_KEY GH_PAT MY_ACCESS_KEY DB_PASS
        npm_config__authToken)
    [[ $(as_user env "${names[@]/%/=canary}" env | grep -c canary) == "${#names[@]}" ]]
    run -0 as_user env "${names[@]/%/=canary}" agent-sandbox -q env
    never_says canary
}

@test "a token or password is removed under any name, and --env passes it" {
    for value in {sk-,sk-proj-,ghp_,github_pat_,hf_,AIza}$TAIL sk-Made_Up-Only-For_A-Test "Bearer glpat-$TAIL" "eyJhbGciOiJub25lIn0.eyJzdWIiOiJ4In0.$TAIL" \
        'host=db password=made-up' 'Uid=me;Pwd=made-up' 'https://h/x?api_key=made-up' \
        $'-----BEGIN PRIVATE KEY-----\nmade-up' "https://example.org/hook/xoxb-$TAIL"; do
        INNOCENT=$value is_scrubbed INNOCENT
    done
    export INNOCENT=sk-$TAIL
    is_passed INNOCENT --env INNOCENT
    run -1 ctl explain env INNOCENT
    says 'holds a token' 'ALLOWED_ENV_VARS += INNOCENT'
    never_says $TAIL
    run -0 jail sandbox-why INNOCENT
    says '--env INNOCENT'
    run -1 grep -r $TAIL $STATE
}

@test "a key of no known form is removed if its name hints at one" {
    for name in KAGGLE_KEY GITHUB_TOKEN_WORK clientsecret; do
        for value in 0123456789abcdef0123456789abcdef 01234567-89ab-cdef-0123-456789abcdef; do
            run -0 as_user env $name=$value COMMIT=$value agent-sandbox -q env
            says COMMIT=$value
            never_says $name
        done
    done
}

@test "a URL arrives without its password" {
    export PIP_INDEX_URL=https://u:canary@h/simple MIRRORS='https://canary@one/ postgresql://u:canary@two/db'
    inside 'echo "$PIP_INDEX_URL $MIRRORS"; cat /proc/*/environ 2>/dev/null | grep -ac "canary[@]"' ''
    [[ $output == $'https://h/simple https://one/ postgresql://two/db\n0' ]]
    for separator in ',' '|' ';'; do
        GOPROXY="https://one${separator}https://u:can#ary@two/go" inside 'echo "$GOPROXY"' ''
        [[ $output == "https://one${separator}https://two/go" ]]
    done
    is_passed PIP_INDEX_URL --env PIP_INDEX_URL
    run -1 ctl explain env PIP_INDEX_URL
    says 'without the password'
}

@test "a proxy that loses its password in the open network is warned of" {
    https_proxy=http://u:canary@proxy.test:3128 inside 'echo $https_proxy' '' --network open
    [[ $output == http://proxy.test:3128 ]]
    warns '--env https_proxy'
}

@test "harmless names and values still pass" {
    harmless=(TOKENIZERS_PARALLELISM=false KEYTIMEOUT=1 MAX_TOKENS=100 SORT_KEY=name CACHE_KEY=resnet50-imagenet-2024-fold-3 GPG_KEY=0123456789ABCDEF0123456789ABCDEF01234567
        FIRST_PASS=1
        WORK=/scratch/sk-learn-experiments-2024/bin:/usr/bin SETTING=hf_transfer_download_size DB=postgresql://me@db/study
        IMAGE=docker://ubuntu:22.04@sha256:0123abcd REMOTE=ssh://git@example.org/x.git REGION=ASIA_PACIFIC_SOUTH_EAST_2
        'OPTIONS=--password=$FROM_ELSEWHERE' CONDA_DEFAULT_ENV=hf_transformers_py311 SLURM_JOB_NAME=hf_finetune_Llama3_8B
        PYTHONPATH=/envs/my-hf_sentencetransformers/lib:/a/.ghp_experiments_from_2024 'LINK=https://h?mail=a@example.org'
        PIP_INDEX_URL=https://h/api/pypi/pypi-remote-cache-2024/simple npm_lifecycle=npm_config_global_prefix
        'JAVA_TOOL_OPTIONS=-Xmx4g -Djavax.net.ssl.trustStorePassword=changeit')
    run -0 as_user env "${harmless[@]}" agent-sandbox -q env
    for variable in "${harmless[@]}"; do
        grep -qxF -e "$variable" <<<"$output" || fail "$variable was changed"
    done
}

granted_bashrc_is_filtered() {
    user_file $USER_HOME/.bashrc 'export EDITOR=vi' 'export GITHUB_TOKEN=canary' 'export API_KEY=canary' "export X=ghp_canary$TAIL"
    inside 'cat ~/.bashrc "$1"' $USER_HOME/.bashrc --set HOME_READONLY+=.bashrc
    says EDITOR=vi
    never_says canary
}

@test "a granted shell file is still filtered" {
    on_each granted_bashrc_is_filtered bwrap firejail landlock
}

@test "a granted settings file that is not filtered is warned of, if it holds a secret" {
    user_file $USER_HOME/.bashrc 'export GITHUB_TOKEN=canary'
    user_file $USER_HOME/.toolrc 'colour = on'
    is_readable $USER_HOME/.bashrc --set HOME_SEEDED_FILES= --set 'HOME_READONLY+=.bashrc .toolrc'
    warns '.bashrc seems to hold a secret' HOME_SEEDED_FILES
    [[ $stderr != *.toolrc* ]]
}

@test "--env-file reads a file as editors save it, and keeps values literal" {
    printf '\xef\xbb\xbfONE=$HOME a\r\n \t \r\n  # a comment\r\n  TWO=b=c\r\nEMPTY=' | user_file variables
    inside 'echo "[$ONE][$TWO][${EMPTY-unset}]"' '' --env-file variables
    [[ $output == '[$HOME a][b=c][]' && -z $stderr ]]
}

@test "--env-file names the line of what was written for a shell, and never shows a value" {
    for line in 'export NAME=canary' 'NAME = canary' canary; do
        user_file variables ONE=1 '' "$line"
        is_rejected --env-file variables
        says variables:3 NAME=VALUE
        never_says canary
    done
    user_file variables ONE=1 'NAME="canary"' 'OTHER=canary # comment' 'PADDED=canary '
    inside 'echo "$NAME"' '' --env-file variables
    [[ $output == '"canary"' && $stderr != *canary* ]]
    warns 'variables:2: the quotes are part of the value of NAME' variables:3 'variables:4: the blanks'
    printf 'ONE=1\n' | iconv -t UTF-16 | user_file variables
    is_rejected --env-file variables
    says UTF-8
    as_user mkfifo pipe
    is_rejected --env-file pipe
    says 'it is a pipe' '--env NAME'
}
