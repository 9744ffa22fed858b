# What an agent's launch pays for intercepting its provider, with an exported key beside a saved login, and with
# the subscription's route.

as-user mkdir -p /home/tester/.claude
mock-providers /tmp claude 1 3600 | as-user tee /home/tester/.claude/.credentials.json >/dev/null

launch='agent-sandbox --agent claude'
compare logins -n plain "$launch true" -n key "env ANTHROPIC_API_KEY=made-up-key $launch true" \
    -n subscription "$launch --set CREDENTIALS=claude-login true"
for kind in key subscription; do
    report "added to a launch by a $kind" "$(calculate "$(turn_ms logins $kind) - $(turn_ms logins plain)")" ms
done
