/*
 * A mask is a mount on a name. Replacing the file from outside drops it, and an absent name has none, since mounting
 * would create it. So the names are watched, and masked again from here.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "kernel/namespaces.h"
#include "launch/steps.h"
#include "state/places.h"

/*
 * Watching starts after a delay, because closing an inotify instance takes longer than a short command does. The names
 * are also checked once a second, because NFS sends no events.
 */
enum { FIRST_CHECK_MS = 100, ROUND_MS = 1000 };

MaskWatch masks_watch(Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    const bool has_work = spec->view.watches.count || worktrees_are_watched(spec) ||
                          launch->secrets.planned.is_partial || logins_are_watched();
    return (MaskWatch){launch, spec, &launch->jail, -1, has_work ? now_ms() + FIRST_CHECK_MS : NO_DEADLINE};
}

static bool is_exposed(const JailTree *tree, const Watch *watch, struct stat *inside)
{
    struct stat outside;
    struct statvfs mount;
    if (lstat(watch->path, &outside) < 0 || S_ISLNK(outside.st_mode))
        return false;
    AUTO_CLOSE const int fd = open_no_links(tree->fd, path_relative(watch->path, tree->path), O_PATH, 0);
    if (fd < 0 || fstat(fd, inside) < 0 || !same_file(inside, &outside))
        return false;
    return watch->access == ACCESS_MASKED || fstatvfs(fd, &mount) < 0 || !(mount.f_flag & ST_RDONLY);
}

/* A remount must repeat the flags that the host has set, or it is refused. ST_ flags have the values of MS_ flags. */
static bool make_read_only(const char *name)
{
    struct statvfs now;
    const unsigned long kept = ST_NOSUID | ST_NODEV | ST_NOEXEC;
    return statvfs(name, &now) == 0 &&
           mount(NULL, name, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | (now.f_flag & kept), NULL) == 0;
}

/* What is to be mounted on the name, as the jail sees it. */
static char *stand_in(const View *view, const Watch *watch)
{
    if (watch->cover && watch->cover->kind == OP_COVER_DATA)
        return format(JAIL_RUN_DIR "/%td", watch->cover - view->ops.items);
    if (watch->cover && watch->cover->is_copy)
        return path_join(JAIL_COPIES_DIR, path_name(watch->cover->source));
    if (watch->cover)
        return xstrdup(watch->cover->source);
    if (watch->access == ACCESS_MASKED && watch->rule->source)
        return path_join(JAIL_RUN_DIR, path_name(watch->rule->source));
    return xstrdup(watch->access == ACCESS_MASKED ? JAIL_RUN_DIR "/empty" : path_name(watch->path));
}

/* The old mount call would follow a symlink. We use those only on kernels that have the new calls. */
static bool mount_copy(const char *source, const char *name)
{
    AUTO_FREE char *target = read_link(AT_FDCWD, source);
    AUTO_CLOSE const int place = target ? open(name, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
    return target ? mount_bind(source, place, BIND_LINK_ITSELF)
                  : mount(source, name, NULL, MS_BIND | MS_REC, NULL) == 0;
}

/* We made the user namespace that owns the jail's mounts, and so have every right in it. */
static bool cover_from_inside(const Jail *jail, const JailTree *tree, const Watch *watch, const char *source,
                              bool is_dir)
{
    AUTO_FREE char *parent = path_parent(watch->path);
    const char *name = path_name(watch->path);
    AUTO_CLOSE const int owner = ioctl(jail->mounts, NS_GET_USERNS);
    if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0 || setns(jail->mounts, CLONE_NEWNS) < 0)
        return false;
    AUTO_CLOSE const int dir = open_no_links(
        tree->fd, equal(parent, tree->path) ? "." : path_relative(parent, tree->path), O_PATH | O_DIRECTORY, 0);
    if (dir < 0 || fchdir(dir) < 0)
        return false;
    if (watch->cover && watch->cover->is_copy)
        return mount_copy(source, name);
    if (watch->access == ACCESS_MASKED && is_dir)
        return mount("tmpfs", name, "tmpfs", MS_RDONLY | MS_NOSUID | MS_NODEV, "mode=755") == 0;
    return mount(source, name, NULL, MS_BIND | MS_REC, NULL) == 0 && make_read_only(name);
}

static bool keep_covered_in(const LaunchSpec *spec, const Jail *jail, const JailTree *tree, const Watch *watch)
{
    struct stat inside;
    /* The file may be replaced again while it is being covered. */
    for (int tries = 0; is_exposed(tree, watch, &inside); tries++) {
        if (watch->access == ACCESS_MASKED && !watch->cover)
            git_add_mask(spec, watch->path, S_ISDIR(inside.st_mode));
        const pid_t pid = tries < 20 && spec->backend->has_user_namespace ? fork() : -1;
        if (pid == 0)
            _exit(cover_from_inside(jail, tree, watch, stand_in(&spec->view, watch), S_ISDIR(inside.st_mode)) ? 0 : 1);
        if (pid < 0 || wait_for(pid) < 0) {
            say("%s appeared or was replaced and cannot be protected again, so the run is stopped; start it again",
                watch->path);
            return false;
        }
    }
    return true;
}

bool keep_covered(const LaunchSpec *spec, const Jail *jail, const Watch *watch)
{
    FOR_EACH (tree, &jail->covered)
        if (path_beneath(watch->path, tree->path) && !keep_covered_in(spec, jail, tree, watch))
            return false;
    return keep_covered_in(spec, jail, &(JailTree){"/", jail->root}, watch);
}

void masks_fill_gaps(const Launch *launch)
{
    FOR_EACH (watch, &launch->spec->view.watches)
        if (launch->jail.has_gaps && !keep_covered(launch->spec, &launch->jail, watch))
            die("bubblewrap 0.4 cannot mount on a socket or a FIFO, and neither could we; install 0.5.0 or newer");
}

/* If a watch cannot be added, the regular check still finds the change. */
static void watch_nearest_dir(int changes, const char *path)
{
    AUTO_FREE char *dir = path_parent(path);
    if (inotify_add_watch(changes, dir, NAME_EVENTS) < 0 && errno == ENOENT && !equal(dir, "/"))
        watch_nearest_dir(changes, dir);
}

static bool concerns_us(const Launch *launch, const char *name)
{
    FOR_EACH (watch, &launch->spec->view.watches)
        if (strstr(watch->path, name))
            return true;
    FOR_EACH (secret, &launch->secrets.followed)
        if (equal(secret->name, name))
            return true;
    return is_login_name(name);
}

static bool heard_of_change(const MaskWatch *watch)
{
    char events[8192] __attribute__((aligned(__alignof__(struct inotify_event))));
    const ssize_t size = watch->changes < 0 ? 0 : read(watch->changes, events, sizeof events);
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(events + at);
        if (!event->len || (event->mask & IN_ISDIR) || equal(event->name, "commondir") ||
            concerns_us(watch->launch, event->name))
            return true;
        at += (ssize_t)(sizeof *event + event->len);
    }
    return false;
}

bool masks_tend(MaskWatch *watch)
{
    if (!heard_of_change(watch) && now_ms() < watch->next_check)
        return true;
    if (watch->changes < 0)
        watch->changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    watch->next_check = now_ms() + ROUND_MS;
    FOR_EACH (item, &watch->spec->view.watches) {
        watch_nearest_dir(watch->changes, item->path);
        if (!keep_covered(watch->spec, watch->jail, item))
            return false;
    }
    autorun_tend(watch->launch);
    logins_tend(watch->launch, watch->changes);
    return secrets_tend(watch->launch, watch->changes) && worktrees_tend(watch);
}
