# bats file_tags=slow
# seconds: 25
# shellcheck disable=SC2016
# A stand-in stays the same, and stays out of the user's login files.

load ../lab/providers
load ../lab/checks
load ../lab/backends

MARK='agent-sandbox-stand-in-'
KEY=real-key-0123456789-abcdefghijklmnopqrstuvwxyz

stand_in() {
    ANTHROPIC_API_KEY=${1-$KEY} jail --agent claude printenv ANTHROPIC_API_KEY
}

@test "a stand-in is the same for one user and key, on any node, and differs otherwise" {
    jail true
    [[ ! -e $STATE/stand-in.v1 ]]
    first=$(stand_in)
    [[ $first =~ ^${MARK}[0-9a-f]{32}$ && $(stand_in) == "$first" ]]
    rm -rf "$RUNTIME"
    [[ $(stand_in) == "$first" ]]
    other=$(stand_in "${KEY}x")
    [[ $other == $MARK* && ${other: -20} != "${first: -20}" ]]
    fails_inside 'No such file' --set HOME_ACCESS=read cat "$STATE/stand-in.v1"
    # It cannot be worked out from the key alone.
    rm "$STATE/stand-in.v1"
    [[ $(stand_in) == $MARK* && $(stand_in) != "$first" ]]
}

@test "a stand-in is the same from run to run in a read-only home" {
    cd "$SCRATCH"
    mount --bind -o ro "$USER_HOME" "$USER_HOME"
    defer umount "$USER_HOME"
    defer rm -rf /var/tmp/cache
    ask() {
        XDG_CACHE_HOME=/var/tmp/cache HF_TOKEN=$KEY jail --set CREDENTIALS=huggingface printenv HF_TOKEN 2>/dev/null
    }
    first=$(ask)
    [[ $first == $MARK* && $(ask) == "$first" ]]
}

keeps_codex_login() {
    log_in codex
    cp "${LOGIN[codex]}" "$BATS_TEST_TMPDIR/before"
    OPENAI_API_KEY=$KEY run -0 jail --agent codex sh -c 'printenv OPENAI_API_KEY | codex login --with-api-key'
    says 'API key saved' 'that was undone'
    cmp "${LOGIN[codex]}" "$BATS_TEST_TMPDIR/before"
    [[ $(stat -c %a "${LOGIN[codex]}") == 600 ]]
    jq -es 'any(.event == "login" and .action == "undone")' "$(run_log)"
    run -0 ctl report
    says 'that was undone'
}

@test "codex's login survives a login inside with the stand-in, on every back end" {
    on_each keeps_codex_login bwrap firejail landlock
}

@test "a stand-in is undone while the jail runs, and a real login made inside is saved" {
    log_in codex
    OPENAI_API_KEY=$KEY run -0 jail --agent codex bash -ec 'printenv OPENAI_API_KEY | codex login --with-api-key
        timeout 30 sh -c "until grep -q real-refresh ~/.codex/auth.json; do sleep 0.05; done"
        codex login --with-api-key <<<real-key-typed-inside'
    [[ $(jq -r .OPENAI_API_KEY "${LOGIN[codex]}") == real-key-typed-inside ]]
}

@test "codex with no login can use a saved stand-in for the run, and leaves none" {
    OPENAI_API_KEY=$KEY run -0 jail --agent codex sh -c \
        "printenv OPENAI_API_KEY | codex login --with-api-key && ${TURN[codex]//$'\n'}" </dev/null
    says "$FINISHED" 'that was undone'
    [[ $(model_credentials) == "api.openai.com $KEY" && ! -e ${LOGIN[codex]} ]]
}

@test "a stand-in that a killed run or an earlier version saved is gone before the agent starts" {
    user_file "${LOGIN[codex]}" "{\"OPENAI_API_KEY\": \"${MARK}0123-in-place-of-your-key\"}"
    run -1 jail codex login status
    says 'Not logged in' 'that was undone'
    # With no earlier version to go back to, the rest of a file is kept.
    login_text codex | jq ".OPENAI_API_KEY = \"${MARK}0123\"" | user_file "${LOGIN[codex]}"
    user_file "$USER_HOME/.gemini/.env" "GEMINI_API_KEY=${MARK}0123" OTHER=kept
    jail --agent codex --agent gemini --set AUTORUN_GUARD=off true
    [[ $(jq -r '.OPENAI_API_KEY, .tokens.refresh_token' "${LOGIN[codex]}" | xargs) == 'null real-refresh-codex-1' ]]
    [[ $(<"$USER_HOME/.gemini/.env") == OTHER=kept ]]
}

@test "of a file with several logins, only the entry with the stand-in is undone" {
    export ANTHROPIC_API_KEY=$KEY
    for agent in opencode pi claude; do
        user_file "${LOGIN[$agent]}" '{"anthropic": {"key": "real-key-before"}, "other": {"key": "untouched"}}'
        run -0 jail --agent $agent sh -c 'new=$(jq ".anthropic.key = env.ANTHROPIC_API_KEY | .added.key = \"real-key-new\"" "$0")
            echo "$new" >"$0"' "${LOGIN[$agent]}"
        says 'that was undone'
        [[ $(jq -r 'map(.key) | join(" ")' "${LOGIN[$agent]}") == 'real-key-before untouched real-key-new' ]]
    done
}

# Answers gemini's key dialog with the key that it offers, or with the one given.
save_gemini_key() {
    type_line 'clear; agent-sandbox gemini --skip-trust; echo "ended $?"'
    wait_for_screen '● 2. Use Gemini API Key'
    press Enter
    wait_for_screen 'Enter Gemini API Key'
    [[ -z ${1-} ]] || { press C-c && terminal send-keys -l "$1" && wait_for_screen "$1" && sleep 0.5; }
    press Enter
    wait_for eval '! terminal capture-pane -p | grep -q "Enter Gemini API Key"'
    wait_for eval 'press C-d; terminal capture-pane -p | grep -q "^ended"'
}

# bats test_tags=matrix
@test "gemini's key dialog saves a real key, and not the stand-in, though its file is encrypted" {
    unset CI
    WAIT_SECONDS=90
    root_file /etc/gemini-cli/settings.json '{"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},' \
        '"privacy": {"usageStatisticsEnabled": false}}'
    defer rm -rf /etc/gemini-cli
    export GEMINI_API_KEY=$KEY GEMINI_FORCE_FILE_STORAGE=true
    IGNOREEOF=9999 open_terminal
    save_gemini_key
    screen_has 'that was undone'
    [[ ! -e $USER_HOME/.gemini/gemini-credentials.json ]]
    rm "$USER_HOME/.gemini/settings.json"
    type_line clear
    terminal clear-history
    save_gemini_key real-key-typed-inside
    unset GEMINI_API_KEY
    turn gemini
    [[ $(model_credentials) == *' real-key-typed-inside' ]]
}
