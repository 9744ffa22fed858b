# For jails that may nest: `load ../lab/nesting`.
# shellcheck disable=SC2034,SC2086

# From a mount namespace that lacks the project, its mount points can be renamed.
RENAME='exec 5<.; bwrap --unshare-user --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
    python3 -c "import os, sys; os.rename(sys.argv[1], sys.argv[2], src_dir_fd=5, dst_dir_fd=5)"'

nesting_agent() {
    root_file $ADMIN_CONFIG/agents/nester.ini 'NESTED_SANDBOXES = true'
}
