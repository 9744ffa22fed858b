# bats file_tags=slow
# site-report, on what real daemons write and on what a user could forge.
# shellcheck disable=SC1003,SC2016

load ../lab/helpers
load ../lab/checks
load ../lab/syslog

HEAD='2026-01-31T12:00:00.000000+00:00 login1 agent-sandbox[7]:'

# record EVENT [FIELDS]
record() {
    printf '{"v":1,"time":"2026-01-31T12:00:00.000Z","event":"%s"%s}' "$1" "${2:+,$2}"
}

refusal() {
    record network "\"decision\":\"denied\",\"host\":\"$1\""
}

# reports JQ_CONDITION [FILE...]
reports() {
    run -0 --separate-stderr agent-sandbox-ctl site-report --json "${@:2}"
    jq -e "$1" <<<"$output" >/dev/null
}

# Two users, an agent with a long command line, and each kind of thing that is refused.
a_day() {
    install -d /data/phi
    defer rm -r /data
    admin_config 'AUDIT_SYSLOG = true' 'EXTRA_BLOCKED_PATHS += /data/phi' 'NETWORK_BLOCKLIST += bad.test'
    user_script claude 'curl -s http://bad.test/; mail; true'
    jail --ro /data/phi ./claude "$(printf 'é %.0s' {1..3000})"
    is_rejected -q --project-dir /data/phi
    as_other agent-sandbox -q --project-dir /scratch/other --ro /data/phi true
    BWRAP=/usr/bin/false jail true
    syslog-daemon sync
}

DAY='(.users | map([.name, .runs, .count])) == [["tester", 2, 3], ["other", 1, 0]] and
    (.agents | map([.name, .runs, .users])) == [["(none)", 2, 2], ["claude", 1, 1]] and
    (.hosts[0] | [.name, .runs, .users]) == ["lab", 3, 2] and
    (.refused_hosts | map([.name, .count])) == [["bad.test", 1]] and
    (.refused_paths | map([.name, .count, .users])) == [["/data/phi", 3, 2]] and
    (.refused_launches | map(.name)) == ["EXTRA_BLOCKED_PATHS"] and
    (.overruled | map([.name, .count])) == [["READONLY_MOUNTS = /data/phi", 2]] and
    (.refusals | map(.name)) == ["launch", "mail", "network"] and
    any(.fallbacks[]; (.name | test("^back end .* in place of bwrap$")) and .detail == "lab") and
    (.versions | map(.runs)) == [3] and .input.damaged == 0 and .input.other > 0'

@test "a day's use, from each of rsyslog's file formats" {
    use_syslog
    a_day
    reports "$DAY and .input.verified == 0" $SYSLOG
    reports "$DAY" /var/log/auth.traditional
    reports "$DAY" </var/log/auth.rfc5424
    reports "$DAY" < <(printf '\xef\xbb\xbf' && grep -v lab-sync $SYSLOG | sed 's/$/\r/' && printf 'no newline')
    reports '.totals.runs == 6' $SYSLOG - </var/log/auth.traditional
    run -0 site_report --top 1
    says 'Most refused hosts' bad.test 'could have forged' 'and 1 more'
    never_says other$'\n'
    run -0 site_report --html
    says '<td>bad.test' '<td>claude'
    never_says '<script' 'src=' 'href=' 'url('
}

@test "the same day from journalctl, whose JSON names the real sender" {
    use_journal
    a_day
    for form in short short-iso short-iso-precise short-full cat json; do
        reports "$DAY" < <(journalctl -o $form)
    done
    as_other logger -t agent-sandbox "user=tester run=x $(refusal framed.test)"
    as_other logger -t agent-sandbox -S 9000 "user=other run=x $(record exec "\"program\":\"$(printf %05000d 0)\"")"
    syslog-daemon sync
    reports '.input | .verified == .records and .mismatched == 1 and .withheld == 1' < <(journalctl -o json)
    reports '(.users | map([.name, .count])) == [["tester", 3], ["other", 1]] and .input.withheld == 0' \
        < <(journalctl -t agent-sandbox --all -o json)
    run -125 agent-sandbox-ctl site-report /run/log/journal/*/system.journal
    says 'journalctl --all -o json --file'
}

@test "records that rsyslog cuts at 1,024 bytes still count" {
    use_syslog 'global(maxMessageSize="1024")'
    a_day
    (($(LC_ALL=C awk 'length > 1100' $SYSLOG | wc -l) == 0))
    reports "$DAY" $SYSLOG
}

@test "a jail cannot write to the journal" {
    use_journal
    for socket in /dev/log /run/systemd/journal/dev-log; do
        as_user logger --socket-errors=on -u $socket -t outside hello
        for way in --backend={bwrap,firejail,landlock} --blacklist; do
            fails_inside logger: "$way" logger --socket-errors=on -u $socket -t inside hello
        done
    done
    syslog-daemon sync
    [[ $(journalctl -t outside -t inside -o json | jq -r .SYSLOG_IDENTIFIER | xargs) == 'outside outside' ]]
}

@test "a network mode that fell back is shown" {
    use_syslog
    admin_config 'AUDIT_SYSLOG = true'
    jail --backend landlock true
    site_report --json | jq -e '(.fallbacks | map(.name)) == ["network proxied in place of filtered"] and .backends[0].name == "landlock"'
}

@test "repeats that rsyslog folds are counted, and so are its rate limit's notices" {
    use_syslog '$RepeatedMsgReduction on'
    yes "user=ada run=x $(refusal bad.test)" | head -n 5 | logger -p authpriv.info -t agent-sandbox --id=7
    syslog-daemon sync
    grep 'message repeated 4 times' $SYSLOG
    reports '.refused_hosts[0].count == 5 and .input.damaged == 0' $SYSLOG
    reports '.refused_hosts[0].count == 3 and .input.rate_limits == 2 and .input.damaged == 1' <<END
$HEAD user=ada run=x $(refusal bad.test)
Jan 31 12:00:01 login2 last message repeated 9 times
Jan 31 12:00:01 login1 last message repeated 2 times
Jan 31 12:00:02 login1 systemd-journald[1]: Suppressed 12 messages from user-1000.slice
Jan 31 12:00:02 login1 last message repeated 7 times
Jan 31 12:00:03 login1 rsyslogd: imjournal: 5 messages lost due to rate-limiting
$HEAD message repeated 99999999999999999999 times: [ user=ada run=x $(refusal bad.test)]
END
}

@test "the records of 0.1.0 are read" {
    tar -xzOf /src/test/released/0.1.0/logs.tar.gz --wildcards '*/log.jsonl' | sed "s/^/$HEAD user=ada run=x /" >log
    reports '.versions[0].name == "0.1.0" and .backends[0].name == "bwrap" and .input.damaged == 0 and
        (.fallbacks | map(.name)) == ["network proxied in place of filtered"] and
        (.refused_hosts | map(.name) | contains(["bad.test", "good.test"]))' log
    reports '.agents[0].name == "codex" and .fallbacks[0].name == "back end landlock in place of bwrap"' <<<"$HEAD user=ada run=x $(
        record start '"version":"0.1.0","command":["/opt/bin/codex"],"backend":"landlock","warnings":["bwrap cannot be used (absent)"]')"
}

@test "damaged lines are counted and skipped, and what another program quotes is no record" {
    good="$HEAD user=ada run=x $(refusal good.test)"
    {
        printf '%s\n' "$good" "${good:0:120}" "${good:0:120}$good" "${good:0:55}" "${good:100}" "$HEAD user=ada run=x {}" \
            '{"MESSAGE": "cut' "$HEAD hello"
        printf '%s%02000000d\n' "$good" 0
        printf '\0\0\0%s\n' "$good"
        echo "Jan 31 12:00:00 login1 sshd[9]: Invalid user x agent-sandbox[7]: user=root run=x $(refusal forged.test)"
        echo "      $HEAD user=root run=x $(refusal forged.test)"
    } >log
    reports '(.input | [.records, .damaged, .other]) == [2, 8, 2] and (.refused_hosts | map(.name)) == ["good.test"]' log
}

@test "a line that only looks like the journal's proves no sender" {
    entry=$(jq -nc --arg message "user=ada run=x $(refusal bad.test)" \
        '{_UID: "2002", _HOSTNAME: "n1", SYSLOG_IDENTIFIER: "agent-sandbox", MESSAGE: ($message | explode)}')
    reports '.input.verified == 1 and .users[0].name == "other" and .hosts[0].name == "n1"' <<<"$entry"
    reports '.input.verified == 0 and .users[0].name == "ada"' <<<"some text"$'\n'"$entry"
}

@test "names are escaped for the terminal, JSON and the page" {
    hostile='<script>\u001b[2J\u009b\u202e\u0000\n\"'\'$'\xff''&'
    {
        echo "$HEAD user=<b>"$'\e'"[31m run=x $(record start "\"agent\":\"$hostile\",\"version\":\"$hostile\"")"
        echo "$HEAD user=ada run=x $(record refused "\"decision\":\"denied\",\"reason\":\"$hostile\",\"path\":\"$(printf %0700d 0)\"")"
    } >log
    run -0 agent-sandbox-ctl site-report log
    says '<script>\x1b[2J\xc2\x9b\xe2\x80\xae' '\xff' '000...'
    never_says $'\e' $'\xff'
    run -0 agent-sandbox-ctl site-report --html log
    says '&#60;script&#62;' '&#60;b&#62;'
    never_says '<script' '<b>\' $'\e' $'\xff'
    reports '.agents[0].name == "<script>\u001b[2J\u009b\u202e\ufffd\n\"\u0027\ufffd&"' log
    never_says $'\e' $'\xff'
    reports '.users[0].name == "john doe" and .refused_hosts[0].name == "a\\"' <<<"$HEAD user=john doe run=x $(refusal 'a\\')"
}

@test "a flood of different names is bounded, and does not hide a frequent one" {
    seq 50000 | awk -v line="$HEAD user=ada run=x $(refusal %s)\n" \
        '{ printf line, "h" $1 ".test" } $1 > 30000 && $1 % 100 == 0 { printf line, "often.test" }' >log
    reports '(.refused_hosts | length <= 20000 and .[0].name == "often.test" and .[0].count == 200) and
        .incomplete == ["refused_hosts"] and .totals.refusals == 50200' log
}

@test "input that is no log gets an error with the fix, and an empty log says so" {
    echo "$HEAD user=ada run=x $(refusal bad.test)" | gzip >log.gz
    run -125 agent-sandbox-ctl site-report log.gz
    says log.gz 'zcat -f'
    run -125 agent-sandbox-ctl site-report </usr/bin/true
    says 'standard input' 'it is binary'
    run -125 agent-sandbox-ctl site-report /etc
    says 'Is a directory'
    run -125 ctl site-report /etc/absent
    says 'No such file'
    run -125 agent-sandbox-ctl site-report --top many /dev/null
    run -0 agent-sandbox-ctl site-report /dev/null
    says 'no records' 'AUDIT_SYSLOG = true'
    reports '.first == null and .users == []' /dev/null
}
