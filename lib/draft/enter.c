/*
 * The front end mounts the draft on the project in namespaces of its own, before it plans. Masks, pins and checks then
 * work on a draft just as on a real project.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "draft/draft.h"
#include "kernel/namespaces.h"

enum { SAMPLED_MAX = 200 };

static DraftSession session;

/* For undo_entry. */
static struct {
    pid_t owner;
    bool is_resumed, knew_all;
} entry;

static bool is_foreign(int dir, const char *name, bool *is_directory)
{
    struct stat info;
    const bool found = fstatat(dir, name, &info, AT_SYMLINK_NOFOLLOW) == 0;
    *is_directory = found && S_ISDIR(info.st_mode);
    return found && (info.st_uid != getuid() || info.st_gid != getgid());
}

/*
 * An overlay in a user namespace cannot copy up files of another user or group. Only a sample near the top of the
 * project is checked, so that a large project starts as fast as a small one.
 */
static bool has_foreign_files(int real)
{
    AUTO_STRINGS Strings queue = {0};
    bool is_directory, found = is_foreign(real, ".", &is_directory);
    strings_add(&queue, ".");
    for (size_t next = 0, seen = 0; next < queue.count && seen < SAMPLED_MAX && !found; next++) {
        AUTO_CLOSEDIR DIR *dir = open_dir_stream(open_no_links(real, queue.items[next], O_RDONLY | O_DIRECTORY, 0));
        for (const struct dirent *item; dir && !found && seen++ < SAMPLED_MAX && (item = next_entry(dir));) {
            found = is_foreign(dirfd(dir), item->d_name, &is_directory);
            if (is_directory)
                strings_take(&queue, path_join(queue.items[next], item->d_name));
        }
    }
    return found;
}

static bool is_on_nfs(const char *path)
{
    struct statfs info;
    return statfs(path, &info) == 0 && info.f_type == NFS_SUPER_MAGIC;
}

/* NULL if an overlay is worth trying. */
static const char *overlay_obstacle(const Policy *policy, const Draft *draft)
{
    if (equal(policy_text(policy, KEY_DRAFT_METHOD), "copy"))
        return "DRAFT_METHOD says so";
    if (is_on_nfs(draft->project))
        return "the project is on NFS";
    if (is_on_nfs(draft->dir) || setxattr(draft->dir, "user.agent-sandbox", "", 0, 0) < 0)
        return "the file system of DRAFT_DIR cannot hold an overlay";
    return has_foreign_files(session.real) ? "an overlay cannot change files of another user or a secondary group"
                                           : NULL;
}

/* The layers are named through /proc/self/fd, because a comma or a colon in a path would break the mount options. */
static bool mount_overlay(const Draft *draft)
{
    AUTO_FREE char *work_dir = path_join(draft->dir, "work");
    struct stat top;
    if (stat(draft->project, &top) < 0 || !make_dirs(work_dir, S_IRWXU) || !make_dirs(draft->tree, S_IRWXU) ||
        chmod(draft->tree, top.st_mode & ACCESSPERMS) < 0)
        return false;
    AUTO_CLOSE const int lower = open(draft->project, O_PATH | O_CLOEXEC);
    AUTO_CLOSE const int upper = open(draft->tree, O_PATH | O_CLOEXEC);
    AUTO_CLOSE const int work = open(work_dir, O_PATH | O_CLOEXEC);
    AUTO_FREE char *options =
        format("userxattr,index=off,lowerdir=/proc/self/fd/%d,upperdir=/proc/self/fd/%d,workdir=/proc/self/fd/%d",
               lower, upper, work);
    return mount("draft", draft->project, "overlay", MS_NOSUID | MS_NODEV, options) == 0;
}

static bool mount_draft(const Draft *draft)
{
    return draft->is_copy ? mount(draft->tree, draft->project, NULL, MS_BIND, NULL) == 0 : mount_overlay(draft);
}

static void enter_namespaces(void)
{
    Error error;
    if (!user_namespace_enter(CLONE_NEWNS, &error) || !(mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 ||
                                                        fail(&error, "cannot mount in it: %s", strerror(errno))))
        die("a draft needs a user namespace (%s); see agent-sandbox-ctl doctor, or use --worktree", error.text);
}

static void start_new(const Policy *policy, const char *run_id)
{
    Draft *draft = &session.draft;
    *draft = draft_new(policy, run_id, &session.lock);
    const char *obstacle = overlay_obstacle(policy, draft);
    Error error;
    enter_namespaces();
    if (!obstacle && mount_draft(draft))
        return;
    if (!draft_copy(draft, session.real, obstacle ? obstacle : "this kernel mounts no overlay here", &error))
        die("%s; make room, set DRAFT_DIR, or use --worktree", error.text);
    if (!mount_draft(draft))
        die_errno("cannot mount the draft on %s", draft->project);
}

static void resume(const Policy *policy, const char *word)
{
    const Draft found = draft_find(policy, word);
    if (!equal(found.project, policy->project))
        die("the draft %s is of %s; start there, or give --project-dir", found.id, found.project);
    session.lock = draft_lock(&found);
    enter_namespaces();
    if (!mount_draft(&found))
        die_errno("cannot mount the draft %s on this node; diff and apply still work", found.id);
    session.draft = found;
    entry.is_resumed = true;
    entry.knew_all = found.knows_all;
}

/* No command has run, so a new draft is empty and an earlier one is as it was. */
static void undo_entry(void)
{
    Draft *draft = &session.draft;
    if (!draft->dir || entry.owner != getpid())
        return;
    draft->knows_all = entry.knew_all;
    if (!entry.is_resumed)
        draft_remove(draft);
    else if (!draft_save(draft))
        warn("cannot update %s: %s", draft->dir, strerror(errno));
}

const DraftSession *draft_enter(const Policy *policy, const char *resumed, const char *run_id)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (equal(policy_text(policy, KEY_SANDBOX_BACKEND), "firejail"))
        die("a draft needs a user namespace, in which firejail cannot start; use another back end, or --worktree");
    entry.owner = getpid();
    session.real = open(policy->project, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (session.real < 0 || atexit(undo_entry) != 0)
        die_errno("cannot open %s", policy->project);
    if (resumed)
        resume(policy, resumed);
    else
        start_new(policy, run_id);
    strings_add(&session.draft.runs, run_id);
    session.draft.knows_all = false;
    if (!draft_save(&session.draft))
        die_errno("cannot write the draft in %s; make room, or set DRAFT_DIR", session.draft.dir);
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (getuid() != 0 &&
        syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}, none) < 0)
        die_errno("cannot give up the namespace's rights");
    /* The working directory still refers to the real project beneath the new mount, so it is entered again. */
    if (here && path_within(here, policy->project) && chdir(here) < 0 && chdir(policy->project) < 0)
        die_errno("cannot enter the draft");
    return &session;
}
