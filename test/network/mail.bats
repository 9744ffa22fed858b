# The mail block.

load ../lab/helpers
load ../lab/checks

MAILERS=(sendmail sendmail.sendmail sendmail.postfix rmail mail mailx Mail s-nail nail bsd-mailx heirloom-mailx mutt
    neomutt msmtp ssmtp nullmailer-send smtp-cli postsuper postdrop postqueue mailq newaliases swaks mpack metasend
    exim exim4 dma qmail-inject qmail-qmqpc qmail-remote)

# install_mailer PATH...: stand-ins that print "delivered".
install_mailer() {
    local path
    for path; do
        rm -f "$path"
        root_file "$path" '#!/bin/sh' 'echo delivered'
        chmod 755 "$path"
    done
    defer rm -f "$@"
}

# all_blocked OPTION COMMAND...
all_blocked() {
    diff <(printf '%s 77\n' "${@:2}") <(jail "$1" bash -c 'for m; do "$m" 2>/dev/null; echo "$m $?"; done' - "${@:2}")
}

@test "all 31 names exit 77, whether or not they are installed" {
    [[ ${#MAILERS[@]} == 31 ]]
    all_blocked --quiet "${MAILERS[@]}"
}

@test "each is blocked at its absolute places" {
    paths=("${MAILERS[@]/#//usr/bin/}" "${MAILERS[@]/#//usr/sbin/}" /usr/lib/sendmail)
    install_mailer "${paths[@]}" /var/qmail/bin/qmail-{inject,qmqpc,remote}
    [[ $(as_user /usr/lib/sendmail) == delivered ]]
    all_blocked --whitelist "${paths[@]}"
    all_blocked --blacklist "${paths[@]}" /var/qmail/bin/qmail-{inject,qmqpc,remote}
    all_blocked --ro=/var/qmail /var/qmail/bin/qmail-inject
}

@test "a mailer behind the alternatives links is blocked under every name" {
    install_mailer /usr/lib/mta/real-mailer
    ln -sf /usr/lib/mta/real-mailer /etc/alternatives/mta
    ln -sf /etc/alternatives/mta /usr/sbin/sendmail
    defer rm /usr/sbin/sendmail
    [[ $(as_user /usr/sbin/sendmail) == delivered ]]
    all_blocked --quiet /usr/sbin/sendmail /etc/alternatives/mta /usr/lib/mta/real-mailer
}

@test "a mailer installed after the first launch is blocked" {
    jail true
    install_mailer /usr/bin/msmtp
    all_blocked --quiet /usr/bin/msmtp
}

@test "the stubs come before the caller's PATH" {
    user_script bin/mail 'echo delivered'
    PATH=$PROJECT/bin:$PATH
    [[ $(as_user mail) == delivered ]]
    all_blocked --quiet mail
    run -77 jail mail
}

@test "the message tells an agent what to do, and never echoes arguments or input" {
    run -77 --separate-stderr jail mail -s $'canary\e[2J' canary@example.org <<<canary
    [[ -z $output ]]
    output=${stderr,,}
    says policy mailer 'do not retry' user
    never_says canary $'\e'
    run -77 jail sendmail --help
}

@test "auto turns the block off only on an open network; on and off decide outright" {
    install_mailer /usr/bin/mail
    [[ $(jail --network open mail) == delivered ]]
    run -77 jail --network isolated mail
    NETWORK_MAIL_BLOCK=on run -77 jail --network open mail
    [[ $(NETWORK_MAIL_BLOCK=off jail --network isolated mail) == delivered ]]
    admin_config 'NETWORK_MAIL_BLOCK = on'
    NETWORK_MAIL_BLOCK=off run -77 jail --network open /usr/bin/mail
}

@test "the jail cannot change the stubs" {
    inside 'stub=$(command -v mail); rm -f "$stub"; echo >"$stub"; touch "${stub%/*}/ls"; ls "${stub%/*}/ls"' ''
    says 'No such file'
    all_blocked --quiet mail
}
