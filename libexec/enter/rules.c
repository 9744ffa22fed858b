/*
 * Turns the grants into Landlock rules. A Landlock right applies to a whole tree and has no exceptions. So to withhold
 * a right from one path, it is granted on each of that path's siblings instead of on their parent.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "enter.h"
#include "kernel/landlock.h"

typedef struct {
    const JailSpec *spec;
    int ruleset;
} Rules;

static uint32_t rights_everywhere_beneath(const JailSpec *spec, const char *dir)
{
    uint32_t rights = UINT32_MAX;
    FOR_EACH (grant, &spec->grants)
        if (path_beneath(grant->path, dir))
            rights &= grant->rights;
    return rights;
}

static bool has_own_grant(const JailSpec *spec, const char *path)
{
    FOR_EACH (grant, &spec->grants)
        if (equal(grant->path, path))
            return true;
    return false;
}

static void allow_tree(const Rules *rules, int fd, const char *path, uint32_t rights);

/* An entry that cannot be listed or opened gets no rule, and so stays inaccessible. */
static void allow_entries(const Rules *rules, int fd, const char *path, uint32_t rights)
{
    AUTO_CLOSEDIR DIR *dir = open_dir_stream(openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    for (const struct dirent *entry; dir && (entry = next_entry(dir));) {
        AUTO_FREE char *child = path_join(path, entry->d_name);
        AUTO_CLOSE const int opened = entry->d_type == DT_LNK || has_own_grant(rules->spec, child)
                                          ? -1
                                          : openat(fd, entry->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (opened >= 0)
            allow_tree(rules, opened, child, rights);
    }
}

static void allow_tree(const Rules *rules, int fd, const char *path, uint32_t rights)
{
    struct stat info;
    if (fstat(fd, &info) < 0 || S_ISLNK(info.st_mode))
        return;
    const uint32_t whole =
        rights & (S_ISDIR(info.st_mode) ? rights_everywhere_beneath(rules->spec, path) : RIGHTS_OF_FILES);
    if (whole && !landlock_allow(rules->ruleset, fd, whole))
        die_errno("cannot grant %s with Landlock", path);
    if (whole != rights && S_ISDIR(info.st_mode))
        allow_entries(rules, fd, path, rights);
}

/* O_DIRECTORY triggers an automount. The descriptor is left open so that the mount does not expire. */
static void allow_grant(const Rules *rules, const Grant *grant)
{
    int fd = open_no_links(AT_FDCWD, grant->path, O_PATH | O_DIRECTORY, 0);
    AUTO_CLOSE const int file = fd < 0 ? open_no_links(AT_FDCWD, grant->path, O_PATH, 0) : -1;
    if (fd >= 0 || (fd = file) >= 0)
        allow_tree(rules, fd, grant->path, grant->rights & rules->spec->handled);
    else if (errno != ENOENT && errno != EACCES)
        die_errno("cannot open %s to grant it", grant->path);
}

int make_ruleset(const JailSpec *spec)
{
    if (!spec->handled && !spec->scopes)
        return -1;
    const Rules rules = {spec, landlock_ruleset(spec->handled, spec->scopes)};
    if (rules.ruleset < 0)
        die_errno("cannot make a Landlock ruleset");
    FOR_EACH (grant, &spec->grants)
        if (grant->rights & spec->handled & ~MAY_LIST)
            allow_grant(&rules, grant);
    return rules.ruleset;
}
