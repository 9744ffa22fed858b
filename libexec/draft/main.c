/*
 * Mounts a draft on the project, in new user and mount namespaces, and hands those to the front end before it plans.
 * Masks, pins and checks then work on a draft just as on a real project.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/files.h"
#include "base/helper.h"
#include "base/path.h"
#include "base/system.h"
#include "draft/draft.h"
#include "draft/git_state.h"
#include "draft/request.h"
#include "kernel/namespaces.h"
#include "state/lock.h"

enum { SAMPLED_MAX = 200 };

static const char usage[] =
    "Usage: draft\n"
    "Makes or finds a draft, and mounts it on the project in namespaces that agent-sandbox then joins.\n"
    "agent-sandbox runs it, with a request on standard input.\n";

/* For undo(), which runs at exit unless the launch goes ahead. */
static struct {
    Draft draft;
    bool is_resumed, knew_all;
} entered;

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
        for (const struct dirent *entry; dir && !found && seen++ < SAMPLED_MAX && (entry = next_entry(dir));) {
            found = is_foreign(dirfd(dir), entry->d_name, &is_directory);
            if (is_directory)
                strings_take(&queue, path_join(queue.items[next], entry->d_name));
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
static const char *overlay_obstacle(const DraftRequest *request, const Draft *draft, int real)
{
    if (request->wants_copy)
        return "DRAFT_METHOD says so";
    if (is_on_nfs(draft->project))
        return "the project is on NFS";
    if (is_on_nfs(draft->dir) || setxattr(draft->dir, "user.agent-sandbox", "", 0, 0) < 0)
        return "the file system of DRAFT_DIR cannot hold an overlay";
    return has_foreign_files(real) ? "an overlay cannot change files of another user or a secondary group" : NULL;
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

/* This and `resume` give the descriptor that locks the draft. */
static int start_new(const DraftRequest *request)
{
    Draft *draft = &entered.draft;
    int lock;
    AUTO_CLOSE const int real = open(request->store.project, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (real < 0)
        die_errno("cannot open %s", request->store.project);
    *draft = draft_new(request->store, request->run_id, &lock);
    const char *obstacle = overlay_obstacle(request, draft, real);
    Error error;
    enter_namespaces();
    if (!obstacle && mount_draft(draft))
        return lock;
    if (!draft_copy(draft, real, obstacle ? obstacle : "this kernel mounts no overlay here", &error))
        die("%s; make room, set DRAFT_DIR, or use --worktree", error.text);
    if (!mount_draft(draft))
        die_errno("cannot mount the draft on %s", draft->project);
    return lock;
}

/* What the earlier runs changed is noted now, so that file times matter only for the run that begins. */
static void note_earlier_runs(Draft *draft)
{
    AUTO_CLOSE const int real = open(draft->project, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    Changes changes = {0};
    Error unused;
    if (draft->is_copy || real < 0 || !draft_changes(draft, real, &changes, &unused))
        return;
    draft_remember(draft, &changes);
    draft_keep_bases(draft, real, &changes);
    draft_mark_time(draft);
    free(changes.items);
}

static int resume(const DraftRequest *request)
{
    Draft found = draft_find(request->store, request->resumed);
    if (!equal(found.project, request->store.project))
        die("the draft %s is of %s; start there, or give --project-dir", found.id, found.project);
    const int lock = draft_lock(&found);
    enter_namespaces();
    note_earlier_runs(&found);
    if (!mount_draft(&found))
        die_errno("cannot mount the draft %s on this node; diff and apply still work", found.id);
    entered.draft = found;
    entered.is_resumed = true;
    entered.knew_all = found.knows_all;
    return lock;
}

/* No command has run, so a new draft is empty and an earlier one is as it was. */
static void undo(void)
{
    Draft *draft = &entered.draft;
    if (!draft->dir)
        return;
    draft->knows_all = entered.knew_all;
    if (!entered.is_resumed)
        draft_remove(draft);
    else if (!draft_save(draft))
        warn("cannot update %s: %s", draft->dir, strerror(errno));
    lock_release(draft->dir);
}

/* From now on the draft can be found. If the launch is interrupted or killed, we must live to undo our work. */
static void outlive_front_end(void)
{
    sigset_t all;
    if (sigfillset(&all) < 0 || sigprocmask(SIG_BLOCK, &all, NULL) < 0 || prctl(PR_SET_PDEATHSIG, 0) < 0)
        die_errno("cannot block signals");
}

static void hand_over(const Draft *draft, int lock)
{
    AUTO_BUF Buf answer = {0};
    AUTO_CLOSE const int user = open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE const int mounts = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    const int fds[DRAFT_FD_COUNT] = {[DRAFT_USER_FD] = user, [DRAFT_MOUNTS_FD] = mounts, [DRAFT_LOCK_FD] = lock};
    put_text(&answer, draft->dir);
    put_text(&answer, draft->tree);
    if (!frame_send(STDOUT_FILENO, &answer, fds, COUNT(fds), NO_DEADLINE))
        die_errno("cannot hand the draft to agent-sandbox");
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    DraftRequest request;
    if (!draft_request_get(helper_request(), &request) || atexit(undo) != 0)
        die("the helper draft cannot read its request. " HELPER_ADVICE);
    const int lock = request.resumed ? resume(&request) : start_new(&request);
    Draft *draft = &entered.draft;
    if (!request.resumed)
        record_git_state(draft);
    draft_take_turn(draft);
    strings_add(&draft->runs, request.run_id);
    draft->knows_all = false;
    outlive_front_end();
    if (!draft_save(draft))
        die_errno("cannot write the draft in %s; make room, or set DRAFT_DIR", draft->dir);
    hand_over(draft, lock);
    char goes_ahead;
    if (TEMP_FAILURE_RETRY(read(STDOUT_FILENO, &goes_ahead, 1)) == 1)
        draft->dir = NULL;
    return EXIT_SUCCESS;
}
