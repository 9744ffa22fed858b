# A real syslog daemon for one test: `load ../lab/syslog`. bin/syslog-daemon says which files it writes.

SYSLOG=/var/log/auth.log

# use_syslog [RSYSLOG_LINE...]
use_syslog() {
    use_tool rsyslog
    defer syslog-daemon stop
    syslog-daemon start "$@"
}

use_journal() {
    require journalctl /usr/lib/systemd/systemd-journald
    defer syslog-daemon stop
    syslog-daemon start-journal
}

# syslog_records EVENT: from rsyslog, as JSON Lines, each with the words before it in `label`. Not those in parts.
syslog_records() {
    syslog-daemon sync
    jq -Rc --arg event "$1" 'capture(" agent-sandbox\\[[0-9]+\\]: (?<words>user=[^{]*) (?<json>\\{.*)") |
        {"label": .words} + (.json | fromjson?) | select(.event == $event)' $SYSLOG
}

# site_report [OPTION...]: of all that rsyslog has been sent.
site_report() {
    syslog-daemon sync
    agent-sandbox-ctl site-report "$@" $SYSLOG
}
