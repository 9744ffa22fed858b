#compdef agent-sandbox agent-sandbox-ctl
# The names come from --help, so they are never out of date.

local -a names asked=($words[1])
[[ $service == *-ctl ]] && ((CURRENT > 2)) && asked+=($words[2])

case $words[CURRENT-1] in
--backend) compadd auto bwrap firejail landlock ;;
--network) compadd open filtered proxied isolated ;;
--profile) compadd review offline allowlist untrusted containers ;;
explain) compadd path host env device ;;
*)
    if [[ $PREFIX == -* || $words[CURRENT-1] == (config|*agent-sandbox-ctl) ]]; then
        names=(${(f)"$($asked --help 2>/dev/null | sed -n 's/^  \([a-z-][a-z-]*\).*  \(.*\)/\1:\2/p')"})
        names+=(${(f)"$($asked --help 2>/dev/null | grep -oE '\[--[a-z]+' | tr -d '[')"})
        _describe name names
    elif [[ ($service != *-ctl || $words[2] == exec) && $words[CURRENT-1] == (--|exec|*agent-sandbox) ]]; then
        _command_names -e
    else
        _files
    fi
    ;;
esac
