# site-report on a million records: a usual mix as a syslog file and as the journal's JSON, and one with no name twice.

# records usual|journal|distinct: one line in a thousand is cut off.
records() {
    awk -v kind="$1" '
    function name(prefix, usual) { return kind == "distinct" ? sprintf("%s%0190d", prefix, n) : prefix (n % usual) }
    function fields(event) {
        if (event == 0)
            return "`start`,`run`:`" run "`,`version`:`" name("0.", 3) "`,`host`:`x`,`agent`:`" name("agent", 7) "`,`backend`:`" name("b", 3) \
                "`,`backend_wanted`:`bwrap`,`network`:`" name("mode", 3) "`,`network_wanted`:null,`project`:`/home/x/study`,`command`:[`claude`]" policy
        if (event == 1)
            return "`refused`,`decision`:`denied`,`key`:`" name("KEY", 7) "`,`path`:`" name("/data/", 499) "`,`reason`:`" name("a", 13) name("b", 13) "`"
        if (event == 2)
            return "`overruled`,`key`:`KEY`,`rule`:`" name("a", 7) "`,`origin`:`" name("/etc/", 7) "`,`asked`:`" name("v", 49) "`"
        if (event == 3)
            return "`" (kind == "distinct" ? name("e") : "git") "`,`decision`:`denied`"
        return "`network`,`decision`:`" (event < 6 ? "denied" : "allowed") "`,`via`:`tcp`,`host`:`" name("host", 4999) "`,`port`:443,`sent`:1200,`received`:48000"
    }
    BEGIN {
        for (i = 0; i < 20; i++) policy = policy (i ? "," : ",`policy`:[") "{`key`:`READONLY_MOUNTS`,`value`:`/apps/" i "`,`origin`:`/etc/agent-sandbox/sandbox.ini:" i "`}"
        policy = policy "]"
        run = "20260131-120000-5c1e07b2"
        for (n = 0; n < 1001000; n++) {
            text = "user=" name("user", 1999) " run=" run " {`v`:1,`time`:`2026-01-31T12:00:00.000Z`,`event`:" fields(n % (kind == "distinct" ? 5 : 10)) "}"
            if (kind == "journal")
                line = "{~__CURSOR~:~s=" sprintf("%0120d", n) "~,~__REALTIME_TIMESTAMP~:~1769860800000000~,~_BOOT_ID~:~" sprintf("%032d", 0) \
                    "~,~PRIORITY~:~6~,~SYSLOG_FACILITY~:~10~,~SYSLOG_IDENTIFIER~:~agent-sandbox~,~_UID~:~" 3000 + n % 1999 "~,~_GID~:~100~,~_PID~:~7~," \
                    "~_COMM~:~agent-sandbox~,~_CMDLINE~:~agent-sandbox claude~,~_SYSTEMD_CGROUP~:~/user.slice/user-3000.slice/session-4.scope~," \
                    "~_TRANSPORT~:~syslog~,~_HOSTNAME~:~" name("node", 499) "~,~MESSAGE~:~" text "~}"
            else
                line = "2026-01-31T12:00:00.000000+00:00 " name("node", 499) " agent-sandbox[7]: " text
            print n % 1001 == 1000 ? substr(line, 1, length(line) - length(text) + 60) : line
        }
    }' | if [[ $1 == journal ]]; then sed 's/`/\\"/g' | tr '~' '"'; else tr '`' '"'; fi
}

for kind in usual journal distinct; do
    records $kind >/var/tmp/records
    as-user /usr/bin/time -f '[%e, %M]' -o /tmp/used agent-sandbox-ctl site-report --json /var/tmp/records >/var/tmp/report
    jq -e '.input.records == 1000000 and .input.damaged == 1000' /var/tmp/report >/dev/null
    jq '{seconds: .[0], peak_kib: .[1]}' /tmp/used >"/out/site-report-$kind.json"
    report "a million records, $kind ($(($(stat -c %s /var/tmp/records) / 1000000)) MB)" "$(jq '.[0]' /tmp/used)" s at-most 10
    report '  peak memory' "$(jq '.[1] * 1024 / 1e6' /tmp/used)" MB at-most 200
done
