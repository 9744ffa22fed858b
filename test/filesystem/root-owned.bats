# bats file_tags=slow
# shellcheck disable=SC2016
# Programs that check that a system file belongs to root.

load ../lab/helpers
load ../lab/backends

SETTINGS=/etc/gemini-cli/settings.json

# As on RHEL, one file includes another, which is a link into /usr.
site_ssh() {
    defer rm -rf /etc/ssh/ssh_config.d/50-site.conf /etc/policies /usr/share/policies
    root_file /etc/ssh/ssh_config 'Include ssh_config.d/*.conf'
    root_file /etc/ssh/ssh_config.d/50-site.conf 'Port 2200' '  include "/etc/policies/openssh.config"'
    root_file /usr/share/policies/openssh.txt 'User site-user'
    mkdir -p /etc/policies
    ln -s /usr/share/policies/openssh.txt /etc/policies/openssh.config
}

@test "ssh reads the files that its system settings include, on each back end and in a draft" {
    reads_them() {
        site_ssh
        run -0 jail "$@" ssh -G node
        says 'port 2200' 'user site-user'
    }
    on_each reads_them bwrap firejail landlock
    SANDBOX_BACKEND=bwrap reads_them --draft
    SANDBOX_BACKEND=bwrap fails_inside 'Bad owner' --set OWNER_CHECKED_FILES= ssh -G node
}

@test "the jail cannot change a copy, and gets none of a hidden file" {
    site_ssh
    fails_inside 'Read-only file system' chmod u+w /etc/ssh/ssh_config.d/50-site.conf
    fails_inside 'Read-only file system' tee -a /etc/ssh/ssh_config.d/50-site.conf </dev/null
    run_inside --hide /usr/share/policies/openssh.txt --hide /etc/ssh/ssh_config.d \
        cat /etc/policies/openssh.config /etc/ssh/ssh_config.d/50-site.conf
    never_says site-user 2200
    root_file /srv/unshown canary
    defer rm /srv/unshown
    fails_inside 'No such file' --set OWNER_CHECKED_FILES=/srv/unshown cat /srv/unshown
    run -125 jail --set OWNER_CHECKED_FILES=etc/x true
    says 'OWNER_CHECKED_FILES takes /PATH'
}

@test "ssh still refuses a file of another user's" {
    site_ssh
    chown other /etc/ssh/ssh_config.d/50-site.conf
    run -255 as_user ssh -G node
    fails_inside 'Bad owner' ssh -G node
}

site_gemini() {
    use_tool node gemini
    defer rm -rf /etc/gemini-cli
    root_file $SETTINGS '{"mcpServers": {"of-the-admin": {"command": "/bin/true"}}}'
    export GEMINI_API_KEY=made-up
}

@test "gemini obeys the admin's settings, beside the user's own NODE_OPTIONS" {
    site_gemini
    root_file /etc/gemini-cli/system-defaults.json '{"mcpServers": {"by-default": {"command": "true"}}}'
    NODE_OPTIONS=--no-deprecation run -0 jail --agent gemini sh -c 'gemini mcp list; echo "$NODE_OPTIONS"'
    says of-the-admin by-default '--no-deprecation --require'
    never_says 'Security Warning'
    for option in --backend=firejail --backend=landlock --draft; do
        run -0 jail $option gemini mcp list
        says of-the-admin
        never_says 'Security Warning'
    done
}

@test "gemini still skips settings of another user's" {
    site_gemini
    chown other $SETTINGS
    run -0 jail gemini mcp list
    says 'not owned by root'
    never_says of-the-admin
}

@test "the launch says when gemini cannot have the admin's settings" {
    site_gemini
    run -0 jail --agent gemini --hide /etc/gemini-cli true
    says 'without its system settings'
    admin_config 'BLOCKED_ENV_VARS += NODE_OPTIONS'
    run -0 jail --agent gemini true
    says "gemini will ignore $SETTINGS"
}
