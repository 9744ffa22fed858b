/* Which directories may be a project. */
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/glob.h"
#include "base/path.h"
#include "policy/internal.h"

#define FIX "change to the project's own directory, or name it with --project-dir"

const char *project_find(const char *dir)
{
    char *real = realpath(dir ? dir : ".", NULL);
    if (!real)
        die("cannot use %s as the project: %s; " FIX, dir ? dir : "the current directory", strerror(errno));
    if (!is_dir(real))
        die("the project %s is not a directory; " FIX, real);
    return real;
}

static bool is_system_dir(const char *path)
{
    static const char *const trees[] = {"/bin",   "/boot", "/dev", "/etc",  "/lib", "/lib32",
                                        "/lib64", "/proc", "/run", "/sbin", "/sys", "/usr"};
    static const char *const tops[] = {"/",    "/home", "/media",   "/mnt",     "/opt",     "/srv",
                                       "/tmp", "/var",  "/var/lib", "/var/log", "/var/tmp", "/dev/shm"};
    static const char *const workplaces[] = {"/dev/shm", "/run/media", "/usr/local/src", "/usr/src"};
    for (size_t i = 0; i < COUNT(workplaces); i++)
        if (path_beneath(path, workplaces[i]))
            return false;
    for (size_t i = 0; i < COUNT(trees); i++)
        if (path_within(path, trees[i]))
            return true;
    for (size_t i = 0; i < COUNT(tops); i++)
        if (equal(path, tops[i]))
            return true;
    return false;
}

/*
 * Whether `project` is or contains `home`. Compares inodes, to catch a second mount of home as well as a symlink to it.
 */
static bool holds(const char *project, const char *home)
{
    struct stat wanted, seen;
    AUTO_FREE char *path = realpath(home, NULL);
    if (!path || stat(project, &wanted) < 0)
        return path_within(home, project);
    while (!equal(path, "/")) {
        if (stat(path, &seen) == 0 && same_file(&wanted, &seen))
            return true;
        AUTO_FREE char *child = path;
        path = path_parent(child);
    }
    return path_within(home, project);
}

static bool holds_home(const Policy *policy, const char *dir)
{
    return holds(dir, policy->user.home) || holds(dir, policy->user.account_home);
}

bool project_is_possible(const Policy *policy, const char *dir)
{
    return !holds_home(policy, dir) && !is_system_dir(dir);
}

char *resolve_start(const char *pattern)
{
    AUTO_FREE char *start = xstrdup(pattern);
    while (path_has_glob(start)) {
        AUTO_FREE char *longer = start;
        start = path_parent(longer);
    }
    AUTO_FREE char *real = realpath(start, NULL);
    return real ? path_join(real, path_relative(pattern, start)) : xstrdup(pattern);
}

bool parent_matches(const char *pattern, const char *path)
{
    AUTO_FREE char *resolved = resolve_start(pattern);
    return path_within(path, resolved) || fnmatch(resolved, path, FNM_LEADING_DIR) == 0;
}

static bool starts_beneath(const char *path, const char *pattern)
{
    AUTO_FREE char *real = resolve_start(path);
    return !strstr(real, "/../") && !ends_with(real, "/..") && parent_matches(pattern, real);
}

bool leads_beneath(const char *path, const char *pattern)
{
    bool beneath = starts_beneath(path, pattern);
    AUTO_STRINGS Strings matches = beneath && path_has_glob(path) ? expand_glob(path) : (Strings){0};
    FOR_EACH (match, &matches) {
        AUTO_FREE char *real = realpath(*match, NULL);
        beneath &= !real || parent_matches(pattern, real);
    }
    return beneath;
}

bool project_is_allowed(const Policy *policy, const char *dir)
{
    FOR_EACH (parent, policy_list(policy, KEY_ALLOWED_PROJECT_PARENTS))
        if (parent_matches(parent->text, dir))
            return true;
    return false;
}

bool repository_may_be_shown(const Policy *policy, const char *dir)
{
    AUTO_FREE char *top = ends_with(dir, "/.git") ? path_parent(dir) : xstrdup(dir);
    return project_is_possible(policy, top) && project_is_allowed(policy, top);
}

void project_check(const Policy *policy)
{
    const char *project = policy->project;
    if (holds_home(policy, project))
        die("%s cannot be the project, as it holds your home and its credentials; " FIX, project);
    if (is_system_dir(project))
        die("%s cannot be the project, as it is a system directory; " FIX, project);
    if (project_is_allowed(policy, project))
        return;
    if (!policy_entry(policy, KEY_ALLOWED_PROJECT_PARENTS) && policy->parents_rule.layer == LAYER_ADMIN)
        die("%s cannot be the project, as ALLOWED_PROJECT_PARENTS (%s) leaves %s no place for one on this host; ask "
            "your admin for access",
            project, origin_text(policy->parents_rule), policy->user.name);
    Strings names = {0};
    FOR_EACH (parent, policy_list(policy, KEY_ALLOWED_PROJECT_PARENTS))
        strings_take(&names, format("%s (%s)", parent->text, origin_text(parent->origin)));
    die("%s is outside ALLOWED_PROJECT_PARENTS; projects may be under: %s", project,
        names.count ? strings_join(&names, ", ") : "nothing");
}
