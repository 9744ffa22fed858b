# bats file_tags=slow
# seconds: 20
# The manual keeps up with the product.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/checks

@test "every key in the table is in the manual" {
    keys=$(sed -n 's/^KEY(\([A-Z_]*\),.*/\1/p' /src/lib/config/keys.def)
    [[ $keys == *HOME_ACCESS* ]]
    for key in $keys; do
        grep -qw "$key" /src/docs/*.md || fail "$key is not documented"
    done
}

@test "every option in --help is on the configuration page" {
    options=$(as_user agent-sandbox --help | grep -oE '^  --[a-z-]+')
    [[ $options == *--hide* ]]
    for option in $options; do
        grep -q -e "\`$option" /src/docs/configuration.md || fail "$option is not documented"
    done
}

@test "every link leads to a page and a heading" {
    cd /src
    while IFS=: read -r page link; do
        target=$(dirname $page)/${link%%#*}
        [[ $link != \#* ]] || target=$page
        [[ -f $target ]] || fail "$page: $link"
        [[ $link != *#* ]] || sed -n 's/^#* //p' $target | tr 'A-Z ' a-z- | tr -dc 'a-z0-9\n-' | grep -qx "${link#*#}" || fail "$page: $link"
    done < <(grep -oP '\]\(\K(?!http)[^)]+' README.md docs/*.md)
    for page in docs/*.md; do
        grep -q "($page)" README.md || fail "the README leaves out $page"
    done
}

@test "the reading order names real code, at most 3,000 lines of it, and the functions behind every promise" {
    cd /src
    run -0 test/reading-order
    code=$output
    count=$(wc -l <<<"$code")
    ((count > 2000 && count <= 3000)) || fail "it has $count lines"
    table=$(sed -n '/^### Where each promise/,/^## /p' docs/architecture.md | grep '^|')
    promises=$(grep -oP '^PROMISE\(\w+, "\K[^"]+' lib/jail/promises.def)
    names=$(grep -oP '`\K[a-z]+_[a-z_]+(?=`)' <<<"$table")
    [[ $promises == *privileges* && $names == *view_forbids* && $code == *'return plan;'* ]]
    for promise in $promises; do
        cut -d'|' -f2 <<<"$table" | grep -q "\`$promise\`" || fail "$promise is left out"
    done
    for name in $names; do
        grep -qE "^[a-zA-Z].*[ *]$name\(" <<<"$code" || fail "$name is not in the reading order"
    done
}

@test "the decisions about credentials are real code, and at most 700 lines of it" {
    cd /src
    run -0 test/reading-order 'Decisions about credentials'
    says judge_request push_is_allowed git_object_check
    ((${#lines[@]} > 300 && $(wc -l <<<"$output") <= 700))
}

@test "the decisions about jobs are real code, and at most 700 lines of it" {
    cd /src
    run -0 test/reading-order 'Decisions about jobs'
    says require_scope join_jail may_connect
    ((${#lines[@]} > 300 && $(wc -l <<<"$output") <= 700))
}

@test "the decisions about site policy are real code, and at most 700 lines of it" {
    cd /src
    run -0 test/reading-order 'Decisions about site policy'
    says section_applies how_data_is_seen restrict_routes
    ((${#lines[@]} > 300 && $(wc -l <<<"$output") <= 700))
}

@test "every example of configuration is valid" {
    example docs/configuration.md ini 1 | user_config
    example docs/configuration.md ini 2 | admin_config
    ctl config check --profile ci
    run -1 ctl explain device /dev/fuse
    says DEVICES_BLACKLIST
    for block in routes:{1..4} keys:1 network:1 network:2 slurm:1 site-policy:{1..3}; do
        example docs/${block%:*}.md ini ${block#*:} | admin_config
        ctl config check
    done
    example docs/agents.md ini | user_file $USER_CONFIG/agents/helper.ini
    jail --agent helper touch $USER_HOME/.helper/kept
    [[ -e $USER_HOME/.helper/kept ]]
}

@test "every example of a launch runs its command" {
    for name in gemini claude tmux jupyter python make npm gh shell; do
        user_script bin/$name 'echo "ran in $SANDBOX_BACKEND"'
    done
    export PATH=$PROJECT/bin:$PATH SHELL=$PROJECT/bin/shell ANTHROPIC_API_KEY=made-up HF_TOKEN=made-up
    user_config "[group registries]" "HOSTS = registry.example"
    install -d /data/ref
    defer rm -r /data
    mapfile -t lines < <(cd /src && for page in README.md docs/*.md; do example $page sh; done |
        grep '^agent-sandbox ' | grep -v -e --worktree -e --draft=)
    ((${#lines[@]} > 15))
    for line in "${lines[@]}"; do
        run -0 as_user sh -c "$line"
        says 'ran in bwrap'
    done
}

@test "the walk through a draft" {
    user_script $SCRATCH/bin/claude 'mkdir -p src; date +%N | tee src/parser.c >>other'
    example docs/drafts.md sh 1 | sed 's/b710e2f6/$(ls ~\/.local\/state\/agent-sandbox\/drafts)/; $d' >$BATS_TEST_TMPDIR/script
    PATH=$SCRATCH/bin:$PATH run -0 as_user bash -ec "$(<$BATS_TEST_TMPDIR/script)"
    says '+++ b/src/parser.c'
    [[ -s src/parser.c && $(wc -l <other) == 2 ]]
}

@test "the recipe for reviewing a branch" {
    user_file Makefile $'test:\n\ttouch tested; git branch --show-current'
    user_script $SCRATCH/bin/gemini 'touch reviewed || cat Makefile'
    as_user sh -c 'git init -q; git add .; git -c user.name=T -c user.email=t@example.org commit -qm First; git branch their-branch'
    PATH=$SCRATCH/bin:$PATH run -0 as_user bash -ec "$(example docs/recipes.md sh 1; example docs/recipes.md sh 2)"
    says 'Read-only file system' $'\ntheir-branch'
    [[ -e $PROJECT.their-branch/tested && ! -e $PROJECT.their-branch/reviewed ]]
}

@test "the recipe for installing packages" {
    use_tool node
    user_file package.json '{"scripts": {"postinstall": "touch scripted", "build": "touch built"}}'
    as_user bash -ec "$(example docs/recipes.md sh 3 | head -n 2)"
    [[ -e package-lock.json && ! -e scripted ]]
    as_user bash -ec "$(example docs/recipes.md sh 3 | tail -n 2)"
    [[ -e built ]]
}

@test "the recipe for a Jupyter kernel" {
    python3 -c 'import ipykernel, jupyter_client' || skip "ipykernel is not installed"
    canary $USER_HOME/.ssh/id_rsa
    prefix=$PREFIX as_user bash -ec "$(example docs/recipes.md sh 4)"
    run -0 as_user python3 -c '
import sys, jupyter_client.manager
manager, client = jupyter_client.manager.start_new_kernel(kernel_name="jailed")
client.execute_interactive("import os; print(os.environ[\"SANDBOX_BACKEND\"], os.path.exists(%r))" % sys.argv[1], timeout=30)
client.execute("import time; print(); time.sleep(100)", stop_on_error=False)
while client.get_iopub_msg(timeout=30)["msg_type"] != "stream": pass
manager.interrupt_kernel()
print(client.get_shell_msg(timeout=30)["content"]["ename"])
client.execute_interactive("time.sleep(1.5); print(6 * 7)", timeout=30)
manager.shutdown_kernel()' $USER_HOME/.ssh/id_rsa
    says 'bwrap False' KeyboardInterrupt 42
}

@test "the recipe for an MCP server" {
    install -d -o tester /data/notes
    defer rm -r /data
    user_script $SCRATCH/bin/notes-server 'read -r request; echo "$request from $PWD"'
    mapfile -t command < <(example docs/recipes.md json | jq -r '.mcpServers.notes | .command, .args[]')
    [[ $(PATH=$SCRATCH/bin:$PATH as_user "${command[@]}" <<<'{"id":1}') == '{"id":1} from /data/notes' ]]
}

@test "the library's folders depend on each other one way" {
    cd /src/lib
    run -0 tsort < <(grep -ro '^#include "[a-z]*/' . | sed -E 's|^./([a-z]*)/.*"([a-z]*)/|\1 \2|')
    says base launch
}
