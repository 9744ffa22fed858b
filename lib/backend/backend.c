#include "backend/backend.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/path.h"
#include "plan/claims.h"

const Backend *const backends[] = {&bwrap_backend, NULL};

const Backend *backend_named(const char *name)
{
    const Backend *const *each = backends;
    while (*each && !equal((*each)->name, name))
        each++;
    return *each;
}

static void report(Plan *plan, const char *asked, bool binds, const char *outcome)
{
    if (binds)
        die("%s cannot be enforced by %s (%s), so nothing was run; use another back end, or ask your admin", asked,
            plan->backend->name, outcome);
    plan_warn(plan, "%s cannot be enforced by %s: %s", asked, plan->backend->name, outcome);
}

void backend_cannot(Plan *plan, const Rule *rule, const char *outcome)
{
    AUTO_FREE char *asked = rule_text(rule);
    report(plan, asked, rule->binding || rule->origin.layer == LAYER_ADMIN, outcome);
}

void backend_cannot_set(Plan *plan, KeyId key, const char *outcome)
{
    const Entry *entry = policy_entry(plan->policy, key);
    AUTO_FREE char *origin = origin_text(entry->origin);
    AUTO_FREE char *asked = format("%s (%s)", keys[key].name, origin);
    if (entry->origin.layer >= LAYER_ADMIN || plan->policy->admin_set[key])
        report(plan, asked, plan->policy->admin_set[key], outcome);
    backend_weaker(plan, outcome);
}

void backend_weaker(Plan *plan, const char *clause)
{
    strings_add_once(&plan->weaker, clause);
}

void backend_expect_namespace(JailSpec *spec, const char *kind)
{
    AUTO_FREE char *link = path_join("/proc/self/ns", kind);
    char *outer = read_link(AT_FDCWD, link);
    if (!outer)
        die_errno("cannot read %s", link);
    strings_take(&spec->outer_namespaces, outer);
}

/* The plan's paths hold no symlink, so one that has appeared since is refused. Opening also triggers an automount. */
void backend_expect_mount(JailSpec *spec, const Op *op)
{
    const bool covers =
        op->kind == OP_MASK_DIR || op->kind == OP_MASK_FILE || op->kind == OP_COVER_DATA || op->kind == OP_BIND_READ;
    if (!op->from_host && !covers && op->kind != OP_DEVICE)
        return;
    const bool same = op->from_host || op->kind == OP_DEVICE;
    AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, op->path, O_PATH | (same && op->is_dir ? O_DIRECTORY : 0), 0);
    struct stat info = {0};
    if ((fd < 0 || fstat(fd, &info) < 0 || S_ISLNK(info.st_mode)) && same)
        die("%s has gone or become a link during the launch; try again", op->path);
    PUSH(&spec->checks, (MountCheck){op->path, info.st_dev, info.st_ino, same,
                                     op->access == ACCESS_READ || op->access == ACCESS_MASKED});
}
