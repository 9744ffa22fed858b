/* Keeps each running jail's snapshot in STATE/pending/RUN@HOST, locked for as long as its launcher lives. */
#include "guard/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "guard/client.h"
#include "guard/slot.h"
#include "policy/policy.h"
#include "state/lock.h"
#include "state/places.h"

enum { STORED_MAX = 1024 * 1024 * 1024 };

/* A snapshot has this ending until it is whole. */
#define UNFINISHED "~"

static char *pending_dir(void)
{
    AUTO_FREE char *state = user_state_dir();
    return path_join(state, "pending");
}

static char *copies_file(const char *run_dir)
{
    return path_join(run_dir, "copies-list");
}

bool guard_has_copies(const char *run_dir)
{
    AUTO_FREE char *file = copies_file(run_dir);
    return exists(file);
}

bool guard_is_due(const Guard *guard)
{
    return guard->snapshot.size || guard->copies.size;
}

bool guard_can_ask(void)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

void guard_begin_review(Guard *guard)
{
    if (!guard_is_due(guard) || guard->is_reviewing)
        return;
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_FREE char *project = guard->project ? read_link(AT_FDCWD, guard->project) : NULL;
    const char *file = guard->file ? guard->file : "";
    AUTO_BUF Buf request = guard_request(GUARD_REVIEW);
    put_circumstances(&request, &(Circumstances){file, project ? project : "", here ? here : "/", guard->was_killed,
                                                 strstr(path_name(file), host_name()) != NULL});
    put_bytes(&request, guard->snapshot.data, guard->snapshot.size);
    put_bytes(&request, guard->copies.data, guard->copies.size);
    helper_ask(&guard->helper, "guard", &request);
    guard->is_reviewing = true;
}

static void remove_stored(const char *file)
{
    if (unlink(file) < 0 && errno != ENOENT)
        warn("cannot remove %s: %s", file, strerror(errno));
}

/* The list goes first, or after a kill the next launch would take the copies for removed by the jail. */
static void remove_copies(const Guard *guard)
{
    Copies copies;
    const bool is_listed = copies_decode(reader_of(guard->copies.data, guard->copies.size), &copies);
    remove_stored(guard->copies_file);
    if (is_listed && !remove_tree(AT_FDCWD, copies.dir))
        warn("cannot remove %s: %s", copies.dir, strerror(errno));
}

/* A run in the background would be stopped by reading the terminal. */
void guard_ask(const Guard *guard)
{
    AUTO_CLOSE const int terminal = guard->may_ask && guard->has_set_aside ? open("/dev/tty", O_RDWR | O_CLOEXEC) : -1;
    if (terminal < 0 || tcgetpgrp(terminal) != getpgrp())
        return;
    AUTO_STRINGS Strings argv = {0};
    AUTO_STRINGS Strings env = state_environment();
    strings_take(&argv, path_join(prefix_dir(), "bin/agent-sandbox-ctl"));
    STRINGS_ADD(&argv, "accept", "--ask", guard->run_id);
    const int fds[] = {terminal, terminal, terminal};
    const pid_t pid = spawn(&(Spawn){.argv = argv.items, .env = env.items, .fds = fds, .fd_count = COUNT(fds)});
    /* Whatever becomes of the question, the user has been told how to accept the changes later. */
    if (pid > 0)
        (void)wait_for(pid);
}

/* A check that could not finish has not passed, so what it needs stays for the next launch. */
void guard_end(Guard *guard, int log_fd)
{
    if (!guard_is_due(guard))
        return;
    guard_begin_review(guard);
    buf_free(&guard->snapshot);
    const GuardOutcome outcome = guard_hear(&guard->helper, guard->run_id, log_fd);
    if (outcome.snapshot_done && guard->file)
        remove_stored(guard->file);
    if (guard->is_locked)
        lock_release(guard->file);
    if (outcome.copies_done && guard->copies_file)
        remove_copies(guard);
    buf_free(&guard->copies);
    if (outcome.must_retry)
        warn("the files that run programs later have not been checked after the run %s: %s. Each launch tries again, "
             "as does `agent-sandbox-ctl gc`. Until then, take care with git and editors in that project",
             guard->run_id, outcome.why.text);
    guard->has_set_aside = outcome.has_set_aside;
}

/* An empty file is damaged too, which the helper is to say. */
static void review_killed(Guard *guard, int stored, Buf *bytes)
{
    AUTO_FREE char *log_path = run_log_path(guard->run_id);
    AUTO_CLOSE const int log_fd = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    guard->was_killed = true;
    if (!read_all(stored, STORED_MAX, bytes) || !bytes->size)
        buf_text(bytes, "unreadable");
    guard_end(guard, log_fd);
    guard_ask(guard);
}

/* A snapshot's lock goes by its final name. */
static void sweep_one(const char *file, bool may_ask)
{
    AUTO_CLOSE const int fd = open(file, O_RDWR | O_CLOEXEC);
    const bool is_unfinished = ends_with(file, UNFINISHED);
    AUTO_FREE char *name = xstrndup(file, strlen(file) - is_unfinished);
    AUTO_CLOSE const int lock = fd < 0 ? -1 : lock_take(fd, name, HOLD_WHILE_ALIVE, false);
    AUTO_FREE char *run_id = xstrndup(path_name(file), strcspn(path_name(file), "@"));
    Guard guard = {.run_id = run_id, .file = file, .may_ask = may_ask};
    struct stat info;
    if (lock < 0)
        return;
    if (is_unfinished)
        remove_stored(file);
    else if (fstat(fd, &info) == 0 && info.st_nlink)
        review_killed(&guard, fd, &guard.snapshot);
    lock_release(name);
}

void guard_sweep(bool may_ask)
{
    AUTO_FREE char *dir = pending_dir();
    AUTO_STRINGS Strings files = snapshot_files(dir);
    FOR_EACH (file, &files)
        sweep_one(*file, may_ask);
}

void guard_sweep_copies(const char *run_dir)
{
    AUTO_FREE char *file = copies_file(run_dir);
    AUTO_CLOSE const int fd = open(file, O_RDONLY | O_CLOEXEC);
    Guard guard = {.run_id = path_name(run_dir), .copies_file = file};
    if (fd >= 0)
        review_killed(&guard, fd, &guard.copies);
}

/*
 * The lock's descriptor stays open. Another launch's sweep may remove the file before it is locked, and then it is made
 * again. A new version of the file needs a new flock, but not a second claim, for which we would wait forever.
 */
static bool store(Guard *guard, const Buf *bytes)
{
    AUTO_FREE char *unfinished = format("%s" UNFINISHED, guard->file);
    AUTO_FREE char *claim = guard->is_locked ? lock_claim(guard->file) : NULL;
    for (int tries = 0; tries < 10; tries++) {
        AUTO_CLOSE const int fd = open(unfinished, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
        AUTO_CLOSE int lock = fd < 0 || claim ? -1 : lock_take(fd, guard->file, HOLD_WHILE_ALIVE, true);
        struct stat info;
        if (fd < 0 || (lock < 0 && !claim) || fstat(fd, &info) < 0)
            return false;
        if (!info.st_nlink && !claim)
            lock_release(guard->file);
        if (!info.st_nlink)
            continue;
        if (!claim)
            lock_keep_alive(guard->file);
        (void)take_fd(&lock);
        guard->is_locked = true;
        return write_all(fd, bytes->data, bytes->size) && rename(unfinished, guard->file) == 0;
    }
    return false;
}

void guard_begin(Guard *guard, const GuardPlan *plan)
{
    if (!plan->wanted.samples.count)
        return;
    AUTO_FREE char *dir = pending_dir();
    AUTO_STRINGS Strings others = snapshot_files(dir);
    Snapshot wanted = plan->wanted;
    const int project = plan->follows_project ? open(wanted.project, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    wanted.project_id = file_id_of(project);
    const Snapshot taken = snapshot_take(&wanted, plan->git_dir, &others);
    snapshot_encode(&taken, &guard->snapshot);
    FOR_EACH (sample, &taken.samples)
        if (sample->is_shielded && sample->id.inode)
            strings_add(&guard->shielded, sample->what.path);
    guard->project = project < 0 ? NULL : fd_link(project);
    guard->run_id = taken.run_id;
    guard->file = format("%s/%s@%s", dir, plan->wanted.run_id, host_name());
    const bool is_stored = make_dirs(dir, S_IRWXU) && store(guard, &guard->snapshot);
    if (!is_stored && plan->is_required)
        die_errno("AUTORUN_GUARD is required; make room or set XDG_STATE_HOME, as it cannot write %s", guard->file);
    if (!is_stored)
        warn("cannot write %s (%s), so if this run is killed, files that run programs later go unchecked", guard->file,
             strerror(errno));
}

static Samples samples_to_add(const Snapshot *old, const Snapshot *wanted, const char *path)
{
    Samples more = {0};
    FOR_EACH (sample, &wanted->samples)
        if (path_within(sample->what.path, path) && !samples_find(&old->samples, sample->what.path))
            PUSH(&more, *sample);
    return more;
}

/* The jail may have made a namespace already, and then no mount shields a file. */
static void add_samples(Guard *guard, Snapshot *snapshot, const GuardPlan *plan, const char *path)
{
    AUTO_FREE char *dir = pending_dir();
    AUTO_STRINGS Strings others = snapshot_files(dir);
    const Snapshot wanted = {.project = snapshot->project, .samples = samples_to_add(snapshot, &plan->wanted, path)};
    const Snapshot more = snapshot_take(&wanted, NULL, &others);
    FOR_EACH (sample, &more.samples) {
        PUSH(&snapshot->samples, *sample);
        if (sample->is_shielded && sample->id.inode)
            strings_add(plan->can_nest ? &snapshot->exposed : &guard->shielded, sample->what.path);
    }
    FOR_EACH (edit, &more.edits)
        PUSH(&snapshot->edits, *edit);
    free(wanted.samples.items);
}

/* A person's grant of a guarded file itself opts out. */
static void update_unguarded(Snapshot *snapshot, const Snapshot *wanted, const char *path)
{
    const bool opts_out = strings_have(&wanted->unguarded, path);
    size_t kept = 0;
    FOR_EACH (sample, &snapshot->samples) {
        const Guarded *what = &sample->what;
        if (!opts_out || !(what->kind == GUARDED_PART ? path_beneath : equal)(what->path, path))
            snapshot->samples.items[kept++] = *sample;
    }
    snapshot->samples.count = kept;
    AUTO_STRINGS Strings before = snapshot->unguarded;
    snapshot->unguarded = (Strings){0};
    strings_add_all(&before, wanted->unguarded.items);
    FOR_EACH (file, &before)
        if (!samples_find(&snapshot->samples, *file))
            strings_add_once(&snapshot->unguarded, *file);
}

bool guard_extend(Guard *guard, const GuardPlan *plan, const char *path, Error *error)
{
    Snapshot snapshot = {0};
    Buf bytes = {0};
    if (!guard->snapshot.size)
        guard_begin(guard, plan);
    if (!guard->snapshot.size)
        return true;
    if (!snapshot_load(guard->file, &snapshot))
        return fail(error, "the guard cannot read %s", guard->file);
    add_samples(guard, &snapshot, plan, path);
    update_unguarded(&snapshot, &plan->wanted, path);
    if (!plan->follows_project) {
        snapshot.project_id = (FileId){0};
        guard->project = NULL;
    }
    snapshot_encode(&snapshot, &bytes);
    if (!store(guard, &bytes))
        return fail(error, "the guard cannot write %s: %s", guard->file, strerror(errno));
    buf_free(&guard->snapshot);
    guard->snapshot = bytes;
    return true;
}

void guard_expose(Guard *guard, const char *path)
{
    Strings rest = {0};
    FOR_EACH (file, &guard->shielded)
        if (!path_within(*file, path))
            strings_add(&rest, *file);
    if (rest.count < guard->shielded.count && !snapshot_add_exposed(guard->file, &guard->snapshot, path))
        warn("cannot write %s (%s), so if this run is killed, some files that run programs later go unchecked",
             guard->file, strerror(errno));
    strings_free(&guard->shielded);
    guard->shielded = rest;
}

static void add_waiting_changes(const Copies *copies)
{
    Slots waiting = {0};
    slots_follow_rename(guard_state_dir(), copies->owner, copies->owner_id);
    slots_waiting(guard_state_dir(), copies->owner, copies->owner_id, &waiting);
    if (!waiting.count)
        return;
    Buf request = guard_request(GUARD_FILL);
    copies_encode(copies, &request);
    const GuardOutcome outcome = guard_call(&request);
    if (outcome.must_retry)
        die("cannot give the jail the hooks and settings that earlier jails added: %s. To go on without them, run "
            "`agent-sandbox-ctl accept --drop`",
            outcome.why.text);
}

void guard_begin_copies(Guard *guard, const Copies *planned, const Strings *swaps, const char *run_dir)
{
    if (!planned->bases.count)
        return;
    Copies copies = *planned;
    /* A draft's files have other identities than the real ones. */
    copies.owner_id = copies.keeps_inside ? file_id_at(copies.owner, S_IFDIR) : (FileId){0};
    copies_fill(&copies);
    add_waiting_changes(&copies);
    copies_swap(&copies, swaps);
    const Copies filled = copies_sample(&copies);
    copies_encode(&filled, &guard->copies);
    guard->run_id = copies.run_id;
    guard->copies_file = copies_file(run_dir);
    if (!replace_file(AT_FDCWD, guard->copies_file, guard->copies.data, guard->copies.size, S_IRUSR | S_IWUSR))
        die_errno("cannot write %s; check that /tmp has room", guard->copies_file);
}
