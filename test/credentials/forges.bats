# bats file_tags=slow
# The routes gh, git and huggingface, with the real gh, git and huggingface_hub.

load ../lab/routes

setup() {
    services_setup
    install_program gh gh
    export GH_NO_UPDATE_NOTIFIER=1 GH_TELEMETRY=false GIT_TERMINAL_PROMPT=0
    as_user sh -c 'git init -qb main; git -c user.name=T -c user.email=t@example.org commit -q --allow-empty -m pushed'
}

# gh_login HOST TOKEN...: as after `gh auth login` on a host with no keyring.
gh_login() {
    printf '%s:\n  user: tester\n  oauth_token: %s\n' "$@" | user_file $USER_HOME/.config/gh/hosts.yml
    user_file $USER_HOME/.config/gh/config.yml 'version: "1"'
}

@test "gh works with an exported token, which is nowhere in the jail" {
    as_user git remote add origin git@github.com:lab/study.git
    export GITHUB_TOKEN=$SECRET-gh
    user_file $USER_HOME/.bashrc "export GH_TOKEN=$SECRET-gh"
    keeps_secret_in '. ~/.bashrc; gh issue list --json title; gh api user' --set CREDENTIALS=gh
    says 'an issue of lab/study' tester
    grep -q '"event":"credential".*"gh"' "$(run_log)"
    fails_inside 'GH_TOKEN environment variable' gh api user
    searched --env GITHUB_TOKEN sh $SERVICES/pause
    [[ $FOUND == *environment* ]]
}

@test "gh works with its own login, and each host gets only its own token" {
    gh_login git.example.org $SECRET-enterprise
    fails_inside 502 --set CREDENTIALS=gh gh api user
    never_served $SECRET
    gh_login git.example.org $SECRET-enterprise github.com $SECRET-gh
    keeps_secret_in 'gh api user' --set CREDENTIALS=gh
    served "^200 GET api.github.com /user $SECRET-gh"
    GH_HOST=git.example.org GH_TOKEN=$SECRET-gh keeps_secret_in 'gh api user' --set CREDENTIALS=gh
    served "^200 GET git.example.org /api/v3/user $SECRET-enterprise"
}

@test "the route gh cannot add a key, and is not good for git" {
    export GH_TOKEN=$SECRET-gh GH_ENTERPRISE_TOKEN=$SECRET-enterprise
    for path in user/keys repos/lab/study/keys repos/lab/study/actions/runners/registration-token; do
        as_user gh api --silent -X POST $path
        fails_inside 403 --set CREDENTIALS=gh gh api -X POST $path
    done
    jail --set CREDENTIALS=gh gh api --silent -X POST repos/lab/study/issues
    try="$STATUS_OF"'; status_of -u x-access-token:$GH_TOKEN https://github.com/user
        status_of -u x-access-token:$GH_ENTERPRISE_TOKEN https://git.example.org/lab/study'
    run -0 as_user bash -c "$try"
    says '200 200'
    run -0 jail --set CREDENTIALS=gh bash -c "$try"
    says '401 401'
    GH_HOST=git.example.org run -0 jail --set CREDENTIALS=gh bash -c "$try"
    says '401 403'
}

@test "the manual's narrow token is used in place of the wide one, and there is no falling back" {
    gh_login github.com $SECRET-wide
    example docs/routes.md ini 1 | user_config
    GH_TOKEN=$SECRET-wide fails_inside 'gh is not offered' gh api user
    user_file $USER_HOME/.config/study-token $SECRET-gh
    GH_TOKEN=$SECRET-wide jail gh api user
    never_served wide
}

@test "gh's settings are not read where a jail could write them, and a missing login is explained" {
    GH_CONFIG_DIR=$PROJECT/gh run -0 jail --set CREDENTIALS=gh true
    says 'a jail could have written' 'gh auth login'
    GH_HOST=git.example.org/x run -0 jail --set CREDENTIALS=gh true
    says "set GH_HOST to a host's name"
}

@test "with the route git, remotes keep their host, so gh finds them" {
    export GITHUB_TOKEN=$SECRET-gh
    for name in study study-too; do git init -q --bare $SERVICES/www/github.com/lab/$name.git; done
    as_user git remote add origin https://github.com/lab/study.git
    as_user git remote add mirror git@github.com:lab/study.git
    user_config 'CREDENTIALS += git gh' '[credential git]' 'UPSTREAM = https://github.com/lab/study'
    keeps_secret_in 'git remote -v; git push -q origin main; git push -q mirror main:copy; gh issue list --json title'
    says $'origin\thttps://github.com/lab/study.git' 'an issue of lab/study'
    never_says 127.0.0.1
    [[ $(git -C $SERVICES/www/github.com/lab/study.git branch --format '%(refname:short)') == $'copy\nmain' ]]
    fails_inside 403 sh -c 'git -c "http.extraHeader=$GIT_CONFIG_VALUE_0" push https://github.com/lab/study-too.git main'
    user_config 'CREDENTIALS += git'
    jail git push -q https://github.com/lab/study-too.git main
    for option in --network={proxied,open,isolated} --profile=allowlist --backend=landlock; do
        run -0 jail $option git ls-remote origin
        says refs/heads/copy
    done
}

hub_setup() {
    use_tool python-tools
    export HF_HUB_DISABLE_PROGRESS_BARS=1 HF_HUB_DISABLE_TELEMETRY=1
    user_file $USER_HOME/.cache/huggingface/token $SECRET-hf
    user_file download.py 'import huggingface_hub as hub' 'hub.get_paths_info("lab/model", ["small"])' \
        'for name in "small", "large", "xet": print(open(hub.hf_hub_download("lab/model", name, force_download=True)).read())'
}

@test "huggingface_hub downloads from the hub, its CDN and Xet, with and without the base URL" {
    hub_setup
    keeps_secret_in 'python download.py; env -u HF_ENDPOINT python download.py' --set CREDENTIALS=huggingface
    [[ $(grep -c '^the content of' <<<"$output") == 6 ]]
    served '^200 GET cas-server'
    never_served "hf.co .*($SECRET|stand-in)"
    fails_inside 401 python download.py
    searched --ro $USER_HOME/.cache/huggingface/token sh $SERVICES/pause
    [[ $FOUND == *huggingface/token* ]]
}

@test "the route huggingface gives no token that can write, and a mirror's token goes only to the mirror" {
    hub_setup
    try="$STATUS_OF"'; for words in xet-read-token/main xet-write-token/main xet-write-%74oken/main "commit/main -X POST"; do
        status_of -H "Authorization: Bearer $HF_TOKEN" https://huggingface.co/api/models/lab/model/$words; done'
    HF_TOKEN=$SECRET-hf run -0 as_user bash -c "$try"
    says '200 200 200 200'
    run -0 jail --set CREDENTIALS=huggingface bash -c "$try"
    says '200 403 403 403'
    HF_ENDPOINT=https://git.example.org run -0 jail --set CREDENTIALS=huggingface bash -c "$try"
    says '401 401 401 401'
}
