# A site's own rules for jobs: `load ../lab/filters` after ../lab/slurm. Each lasts for one test.

# write_lua NAME LINE...: Slurm reads the file again only if its time, in whole seconds, is later than before.
write_lua() {
    local file=/etc/slurm/$1.lua stamp
    stamp=$(stat -c %Y "$file" 2>/dev/null || date +%s)
    printf '%s\n' "${@:2}" | install -m 644 /dev/stdin "$file.new"
    touch -d "@$((stamp + 1))" "$file.new"
    mv "$file.new" "$file"
}

# write_job_submit LINE...: the body of slurm_job_submit(job, partitions, uid). A job that gets past it is accepted.
# To save use_job_submit two restarts of the daemons: `write_job_submit; start_cluster JobSubmitPlugins=lua` in setup_file.
write_job_submit() {
    mkdir -p /etc/slurm
    write_lua job_submit 'function slurm_job_submit(job, partitions, uid)' "$@" 'return slurm.SUCCESS end' \
        'function slurm_job_modify() return slurm.SUCCESS end'
}

# use_job_submit LINE...
use_job_submit() {
    write_job_submit "$@"
    defer write_job_submit
    grep -q ^JobSubmitPlugins= /etc/slurm/slurm.conf || use_setting JobSubmitPlugins=lua
}

# use_cli_filter LINE...: the body of slurm_cli_pre_submit(options, offset). Only the clients read this setting.
use_cli_filter() {
    write_lua cli_filter 'function slurm_cli_pre_submit(options, offset)' "$@" 'return slurm.SUCCESS end' \
        'function slurm_cli_setup_defaults() return slurm.SUCCESS end' \
        'function slurm_cli_post_submit() return slurm.SUCCESS end'
    grep -q ^CliFilterPlugins= /etc/slurm/slurm.conf || echo CliFilterPlugins=lua >>/etc/slurm/slurm.conf
    defer sed -i /^CliFilterPlugins=/d /etc/slurm/slurm.conf
}

# use_wrapper NAME LINE...: a bash script in a directory of its own, first on PATH. $real is Slurm's own program.
use_wrapper() {
    root_file "/opt/site/bin/$1" '#!/bin/bash' "real=/usr/bin/$1" "${@:2}"
    chmod 755 "/opt/site/bin/$1"
    defer rm -f "/opt/site/bin/$1"
    [[ $PATH == /opt/site/bin:* ]] || PATH=/opt/site/bin:$PATH
}

restart_controller() {
    local old
    old=$(</var/lib/cluster/slurmctld.pid)
    kill "$old"
    wait_for gone "$old"
    setsid slurmctld -D </dev/null >>/var/lib/cluster/slurmctld.log 2>&1 3>&- 4>&- &
    wait_for eval 'scontrol ping | grep -q UP'
    reconfigure
}
