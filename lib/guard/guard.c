/* Keeps each running jail's snapshot in STATE/pending/RUN@HOST, locked for as long as its launcher lives. */
#include "guard/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "guard/protocol.h"
#include "policy/policy.h"
#include "state/log.h"
#include "state/places.h"

enum { SNAPSHOT_MAX = 1024 * 1024 * 1024 };

static char *pending_dir(void)
{
    AUTO_FREE char *state = user_state_dir();
    return path_join(state, "pending");
}

static Strings pending_files(void)
{
    AUTO_FREE char *dir = pending_dir();
    AUTO_STRINGS Strings names = {0};
    Strings paths = {0};
    list_dir(AT_FDCWD, dir, &names);
    FOR_EACH (name, &names)
        strings_take(&paths, path_join(dir, *name));
    return paths;
}

static char *run_of(const char *file)
{
    return xstrndup(path_name(file), strcspn(path_name(file), "@"));
}

void guard_begin_review(Guard *guard)
{
    if (!guard->snapshot.size || guard->is_reviewing)
        return;
    AUTO_FREE char *run_id = run_of(guard->file);
    AUTO_FREE char *aside = aside_dir(run_id);
    AUTO_BUF Buf request = {0};
    put_text(&request, aside);
    put_u32(&request, strstr(path_name(guard->file), host_name()) != NULL);
    buf_add(&request, guard->snapshot.data, guard->snapshot.size);
    helper_ask(&guard->helper, "guard", &request);
    guard->is_reviewing = true;
}

static void tell(int log_fd, GuardNews news, const char *path, const char *text)
{
    static const char *const actions[] = {
        [GUARD_SET_ASIDE] = "set-aside", [GUARD_FAILED] = "failed", [GUARD_REPORTED] = "reported"};
    warn("%s%s%s", path, *path ? " " : "", text);
    if (news == GUARD_ADVISES)
        return;
    Buf record = log_begin("guard");
    json_text(&record, "path", path);
    json_text(&record, "action", actions[news]);
    json_text(&record, "detail", text);
    log_end(log_fd, &record);
}

/* Gives the last report's kind, or GUARD_FAILED with the reason. */
static GuardNews hear_review(Helper *helper, int log_fd, Error *error)
{
    AUTO_BUF Buf answer = {0};
    while (helper_receive(helper, &answer, error)) {
        Reader in = reader_of(answer.data, answer.size);
        const uint32_t news = get_u32(&in);
        AUTO_FREE char *path = get_text(&in);
        AUTO_FREE char *text = get_text(&in);
        if (!reader_done(&in) || news > GUARD_DECLINES) {
            fail(error, "the helper guard gave a damaged answer");
            break;
        }
        if (news >= GUARD_FINISHED)
            return (GuardNews)news;
        tell(log_fd, (GuardNews)news, path, text);
    }
    return GUARD_FAILED;
}

static void remove_snapshot(const char *file)
{
    if (unlink(file) < 0 && errno != ENOENT)
        warn("cannot remove %s: %s", file, strerror(errno));
}

/* A check that could not run has not passed, so its snapshot stays for the next launch. */
void guard_end(Guard *guard, int log_fd)
{
    Error error;
    guard_begin_review(guard);
    const bool is_due = guard->snapshot.size;
    buf_free(&guard->snapshot);
    const GuardNews outcome = is_due ? hear_review(&guard->helper, log_fd, &error) : GUARD_DECLINES;
    helper_end(&guard->helper);
    if (outcome == GUARD_FINISHED)
        remove_snapshot(guard->file);
    else if (outcome == GUARD_FAILED)
        warn("the files that run programs later have not been checked: %s. Run `agent-sandbox-ctl gc` to try again "
             "before you use git or an editor in the project",
             error.text);
}

/* A file system without locks cannot say whether the run lives. A review that comes too early harms nothing. */
static bool is_abandoned(int fd)
{
    struct stat info;
    return (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && fstat(fd, &info) == 0 && info.st_nlink;
}

static void sweep_one(const char *file)
{
    AUTO_CLOSE const int fd = open(file, O_RDWR | O_CLOEXEC);
    Guard guard = {.file = file};
    if (fd < 0 || !is_abandoned(fd))
        return;
    AUTO_FREE char *run_id = run_of(file);
    AUTO_FREE char *run = run_state_dir(run_id);
    AUTO_FREE char *log_path = path_join(run, "log.jsonl");
    AUTO_CLOSE const int log_fd = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    /* An empty one is from a run whose command never started. */
    if (!read_all(fd, SNAPSHOT_MAX, &guard.snapshot) || !guard.snapshot.size)
        remove_snapshot(file);
    guard_end(&guard, log_fd);
}

void guard_sweep(void)
{
    AUTO_STRINGS Strings files = pending_files();
    FOR_EACH (file, &files)
        sweep_one(*file);
}

/*
 * The descriptor holds the lock, and stays open. Another launch's sweep may remove the file before it is locked, and
 * then it is made again.
 */
static bool store(const char *path, const Buf *bytes)
{
    for (int tries = 0; tries < 10; tries++) {
        AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
        struct stat info;
        if (fd < 0 || (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0 && errno != ENOLCK && errno != ENOSYS) ||
            fstat(fd, &info) < 0)
            return false;
        if (info.st_nlink)
            return write_all(take_fd(&fd), bytes->data, bytes->size);
    }
    return false;
}

void guard_begin(Guard *guard, const GuardPlan *plan)
{
    if (!plan->wanted.samples.count)
        return;
    AUTO_STRINGS Strings others = pending_files();
    const Snapshot taken = snapshot_take(&plan->wanted, plan->git_dir, &others);
    snapshot_encode(&taken, &guard->snapshot);
    AUTO_FREE char *dir = pending_dir();
    guard->file = format("%s/%s@%s", dir, plan->wanted.run_id, host_name());
    const bool is_stored = make_dirs(dir, S_IRWXU) && store(guard->file, &guard->snapshot);
    if (!is_stored && plan->is_required)
        die_errno("AUTORUN_GUARD is required; make room or set XDG_STATE_HOME, as it cannot write %s", guard->file);
    if (!is_stored)
        warn("cannot write %s (%s), so if this run is killed, files that run programs later go unchecked", guard->file,
             strerror(errno));
}
