/*
 * The directory in which sbatch, srun and salloc run. Wrappers and filters ask for its name, but they also load files
 * from it: Lua's ./?.lua, python -c, git, a relative entry of PATH. So they get the real name, in a mount namespace in
 * which an empty directory covers what a jail could have written there.
 */
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "kernel/namespaces.h"
#include "state/memory.h"
#include "submit.h"

static Strings writable_by_jails(const Call *call)
{
    Strings dirs = writable_recall();
    strings_add(&dirs, call->chaperon->policy->project);
    FOR_EACH (entry, &call->chaperon->site.writable)
        if (**entry == '+')
            strings_add(&dirs, *entry + 1);
    return dirs;
}

/* The jail can name any path, and its private directories, such as its caches, are among the user's. */
static bool is_users(const Call *call, const char *dir)
{
    struct stat info, home;
    return stat(dir, &info) < 0 || (info.st_uid == getuid() &&
                                    (stat(call->chaperon->policy->user.home, &home) < 0 || !same_file(&info, &home)));
}

/* `dir` may lie deep in such a directory, where the jail has written ".." too. */
static void add_users_dirs(const Call *call, const char *dir, Strings *dirs)
{
    for (AUTO_FREE char *path = xstrdup(dir); !equal(path, "/") && is_users(call, path);) {
        AUTO_FREE char *child = path;
        strings_add(dirs, child);
        path = path_parent(child);
    }
}

static bool holds_what_we_need(const Call *call, const char *program, const char *dir)
{
    const Site *site = &call->chaperon->site;
    AUTO_FREE char *job = helper_path("job");
    const Strings *needed = WORDS(site->state_dir, site->draft, program, job);
    FOR_EACH (path, needed) {
        AUTO_FREE char *real = realpath(*path, NULL);
        if (**path && (path_within(*path, dir) || (real && path_within(real, dir))))
            return true;
    }
    return false;
}

/* `dir` and those above it whose entries a jail could have changed, the highest last. */
static Strings changed_by_jails(const Call *call, const char *dir)
{
    AUTO_STRINGS Strings writable = writable_by_jails(call);
    Strings found = {0};
    for (AUTO_FREE char *path = xstrdup(dir); !equal(path, "/");) {
        AUTO_FREE char *child = path;
        struct stat info;
        if (within_any(child, &writable) && lstat(child, &info) == 0 &&
            (info.st_uid == getuid() || access(child, W_OK) == 0))
            strings_add(&found, child);
        path = path_parent(child);
    }
    return found;
}

static bool cover(const char *top, const char *dir, Error *error)
{
    if (!user_namespace_enter(CLONE_NEWNS, error))
        return false;
    AUTO_CLOSE const int place = open_no_links(AT_FDCWD, top, O_PATH | O_DIRECTORY, 0);
    AUTO_FREE char *link = place < 0 ? NULL : fd_link(place);
    return (link && mount("tmpfs", link, "tmpfs", MS_NOSUID | MS_NODEV, "mode=700") == 0 && make_dirs(dir, 0700)) ||
           fail(error, "cannot mount on %s: %s", top, strerror(errno));
}

/* A process that has failed half way into a namespace is of no use, so a child tries first. */
static bool can_cover(const char *top, const char *dir)
{
    Error error;
    const pid_t pid = fork();
    if (pid == 0)
        _exit(!cover(top, dir, &error));
    return pid > 0 && wait_for(pid) == 0;
}

/*
 * In a user namespace, a process's other groups are all "nogroup", and a rule about groups would decide differently.
 * These commands ask about the user instead, unless they are given a name.
 */
static void provide_group_commands(Call *call)
{
    static const char script[] = "#!/bin/sh\n"
                                 "real=/usr/bin/${0##*/}\n"
                                 "for word; do case $word in [!-]*) exec \"$real\" \"$@\";; esac; done\n"
                                 "case $* in '' | *G* | *--groups*) set -- \"$@\" \"$(/usr/bin/id -un)\";; esac\n"
                                 "[ \"$real\" = /usr/bin/id ] || exec /usr/bin/id -Gn \"$@\"\n"
                                 "exec /usr/bin/id \"$@\"\n";
    AUTO_FREE char *dir = path_join(call->chaperon->site.state_dir, GROUP_COMMANDS_DIR);
    const Strings *names = WORDS("id", "groups");
    FOR_EACH (name, names) {
        AUTO_FREE char *path = path_join(dir, *name), *old = read_text(AT_FDCWD, path);
        if (!(old && equal(old, script)) &&
            !(make_dirs(dir, 0700) && replace_file(AT_FDCWD, path, script, strlen(script), 0700)))
            refuse(call, "cannot write %s for the site's submit filters: %s", path, strerror(errno));
    }
}

/* The highest of `tops` is covered, so that ".." is too, and no part of the path can be swapped. */
static bool enter_cover(Call *call, const char *program, const char *dir, const Strings *tops)
{
    const char *top = NULL;
    Error error;
    FOR_EACH (candidate, tops)
        if (!holds_what_we_need(call, program, *candidate))
            top = *candidate;
    if (!top || !can_cover(top, dir)) {
        tell(call,
             "the site's submit filters run in / and not in %s, which cannot be hidden from them on this host. "
             "An admin can choose with SLURM_FILTER_DIRECTORY",
             dir);
        return false;
    }
    provide_group_commands(call);
    if (!cover(top, dir, &error))
        refuse(call, "cannot prepare a directory for the site's submit filters: %s", error.text);
    return true;
}

/* A directory that is only in the jail, as in its /tmp, gives way to the nearest one above it. */
static char *nearest_on_host(const char *dir)
{
    for (char *path = xstrdup(dir);;) {
        AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
        if (equal(path, "/") || (fd >= 0 && access(path, X_OK) == 0))
            return path;
        AUTO_FREE char *child = path;
        path = path_parent(child);
    }
}

/* The site's own directories are not covered. The jail could otherwise hide its rules, by claiming to be there. */
static char *without_jails_files(Call *call, const char *program, const char *asked)
{
    AUTO_STRINGS Strings tops = changed_by_jails(call, asked);
    AUTO_FREE char *dir = tops.count ? xstrdup(asked) : nearest_on_host(asked);
    if (!tops.count)
        add_users_dirs(call, dir, &tops);
    return !tops.count || enter_cover(call, program, dir, &tops) ? take_pointer(&dir) : NULL;
}

char *filter_dir_prepare(Call *call, const char *name, bool is_step)
{
    const size_t choice = policy_choice(call->chaperon->policy, KEY_SLURM_FILTER_DIRECTORY);
    const char *program = env_get(&call->chaperon->site.programs, name);
    if (!program || choice == FILTER_IN_ROOT || !has_filters(call, name, is_step))
        return NULL;
    AUTO_FREE char *dir = path_tidy(call->asked.dir);
    if (*dir != '/' || strlen(dir) >= PATH_MAX || strstr(dir, "/../") || ends_with(dir, "/.."))
        refuse(call, "a garbled request");
    if (choice == FILTER_IN_REAL)
        return is_dir(dir) ? take_pointer(&dir) : NULL;
    return without_jails_files(call, program, dir);
}
