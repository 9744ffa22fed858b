/* What the jail's processes use now, from /proc. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "base/files.h"
#include "base/trees.h"
#include "launch/steps.h"

enum { KIB = 1024 };

/* With a PID namespace, the jail's own /proc is far shorter to read than a login node's. */
static Strings process_names(const Launch *launch, int proc)
{
    Strings names = {0};
    if (launch->spec->backend->pids != PIDS_SHARED) {
        (void)list_dir(proc, ".", &names);
        return names;
    }
    const Pids spared = own_processes(launch);
    const Pids found = descendants(&spared);
    FOR_EACH (pid, &found)
        strings_take(&names, format("%d", *pid));
    free(found.items);
    free(spared.items);
    return names;
}

static char *process_file(int proc, const char *pid, const char *name)
{
    AUTO_FREE char *path = format("%s/%s", pid, name);
    return read_text(proc, path);
}

/* Pages of files are left out, as the kernel can drop them. */
static uint64_t memory_of(int proc, const char *pid, const char *status, bool exactly)
{
    AUTO_FREE char *shares = exactly ? process_file(proc, pid, "smaps_rollup") : NULL;
    if (number_after(shares, "Pss_Anon:"))
        return KIB * (number_after(shares, "Pss_Anon:") + number_after(shares, "Pss_Shmem:") +
                      number_after(shares, "SwapPss:"));
    const uint64_t whole =
        number_after(status, "RssAnon:") + number_after(status, "RssShmem:") + number_after(status, "VmSwap:");
    return KIB * (number_after(shares, "Pss:") ? MIN(whole, number_after(shares, "Pss:")) : whole);
}

Usage usage_now(const Launch *launch, bool exactly)
{
    AUTO_CLOSE const int proc = open_no_links(launch->jail.root, "proc", O_PATH | O_DIRECTORY, 0);
    AUTO_STRINGS Strings names = process_names(launch, proc);
    Usage usage = {0};
    FOR_EACH (pid, &names) {
        AUTO_FREE char *status = **pid >= '1' && **pid <= '9' ? process_file(proc, *pid, "status") : NULL;
        usage.processes += number_after(status, "Threads:");
        usage.memory += status ? memory_of(proc, *pid, status, exactly) : 0;
    }
    return usage;
}

uint64_t scratch_in_memory(const Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    LIST(dev_t) seen = {0};
    uint64_t total = 0;
    FOR_EACH (op, &spec->view.ops) {
        const bool is_scratch = (op->kind == OP_SCRATCH || op->kind == OP_DEV) && spec->backend->can_mask;
        AUTO_CLOSE const int dir = is_scratch ? open_no_links(launch->jail.root, op->path + 1, O_PATH, 0) : -1;
        struct stat info;
        struct statvfs space;
        bool is_new = dir >= 0 && fstat(dir, &info) == 0 && fstatvfs(dir, &space) == 0;
        FOR_EACH (device, &seen)
            is_new = is_new && *device != info.st_dev;
        if (is_new) {
            PUSH(&seen, info.st_dev);
            total += (uint64_t)(space.f_blocks - space.f_bfree) * space.f_frsize;
        }
    }
    free(seen.items);
    return total;
}

uint64_t scratch_on_disk(const LaunchSpec *spec)
{
    uint64_t total = 0;
    FOR_EACH (dir, &spec->scratch_dirs)
        total += tree_size(AT_FDCWD, *dir);
    return total;
}
