/*
 * A file that changes while every task in the jail is asleep was changed by someone else. The kernel counts how often
 * each task has run, so we can prove that, and then tell the guard that the change is not this jail's.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "launch/steps.h"

/* The first checks come soon, and then ever more slowly. Checks that a change sets off take a small share of our time.
 */
enum { FIRST_CHECK_MS = 20, ROUND_MS = 1000, REST_FACTOR = 20, BURST_MS = 200, TASKS_MAX = 512 };

static bool add_task(int tasks, const char *id, uint64_t *hash)
{
    AUTO_FREE char *path = path_join(id, "status");
    AUTO_FREE char *text = read_text(tasks, path);
    const char *state = text ? strstr(text, "\nState:\t") : NULL;
    const uint64_t runs =
        number_after(text, "voluntary_ctxt_switches:") + number_after(text, "nonvoluntary_ctxt_switches:");
    *hash = hash_bytes(hash_text(*hash, id), &runs, sizeof runs);
    return state && runs && strchr("STZ", state[strlen("\nState:\t")]);
}

/*
 * A number that changes whenever any task in the jail runs; 0 if one is running now, or we cannot tell. A job's task
 * can come and go without waking another, but it tells us first.
 */
static uint64_t activity(const Launch *launch)
{
    const Jail *jail = &launch->jail;
    AUTO_CLOSEDIR DIR *proc = open_dir_stream(open_no_links(jail->root, "proc", O_RDONLY | O_DIRECTORY, 0));
    uint64_t hash = hash_bytes(HASH_START, &jail->joins, sizeof jail->joins), pid;
    size_t seen = 0;
    for (const struct dirent *process; proc && (process = next_entry(proc));) {
        if (!parse_unsigned(process->d_name, INT32_MAX, &pid))
            continue;
        AUTO_FREE char *path = path_join(process->d_name, "task");
        AUTO_CLOSEDIR DIR *tasks = open_dir_stream(openat(dirfd(proc), path, OPEN_DIR));
        const size_t before = seen;
        for (const struct dirent *task; tasks && (task = next_entry(tasks));)
            if (++seen > TASKS_MAX || !add_task(dirfd(tasks), task->d_name, &hash))
                return 0;
        if (seen == before)
            return 0;
    }
    return seen && !tasks_have_news(launch) ? hash : 0;
}

static bool is_watched(const Sample *wanted)
{
    const GuardKind kind = wanted->what.kind;
    return !wanted->is_shielded && kind != GUARDED_GIT_DIRECTORY && kind != GUARDED_DENIED;
}

/* The signal only wakes our loop. If it cannot be had, as on NFS, the next round finds the change. */
static void wake_on_change(IdleWatch *watch, const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    if (strings_have(&watch->dirs, parent))
        return;
    strings_add(&watch->dirs, parent);
    const int fd = open_no_links(AT_FDCWD, parent, O_RDONLY | O_DIRECTORY, 0);
    if (fd < 0)
        return;
    PUSH(&watch->notices, fd);
    (void)fcntl(fd, F_NOTIFY, DN_MODIFY | DN_CREATE | DN_DELETE);
}

static void stop_waking(IdleWatch *watch)
{
    FOR_EACH (fd, &watch->notices)
        close_at_exit(fd);
    watch->notices.count = 0;
    strings_free(&watch->dirs);
}

static Samples look(IdleWatch *watch, const Snapshot *wanted)
{
    Samples samples = {0};
    stop_waking(watch);
    FOR_EACH (sample, &wanted->samples) {
        if (!is_watched(sample))
            continue;
        wake_on_change(watch, sample->what.path);
        samples_add(&samples, sample, sample->what.path);
    }
    return samples;
}

/* Loading takes memory that is never freed, and a run may last for days. So a child does it. */
static void tell_runs(const Guard *guard, const Edit *edit)
{
    AUTO_FREE char *dir = path_parent(guard->file);
    AUTO_STRINGS Strings files = snapshot_files(dir), concerned = {0};
    FOR_EACH (file, &files) {
        Snapshot snapshot = {0};
        if (snapshot_load(*file, &snapshot) && snapshot_can_change(&snapshot, edit->to.what.path))
            strings_add(&concerned, *file);
    }
    FOR_EACH (file, &concerned)
        (void)snapshot_add_alibi(*file, &(Alibi){*edit, guard->run_id, (uint32_t)concerned.count});
}

/* The change may be another jail's, so every such run is told. If that fails, it is set aside like any other. */
static void record_edit(const Guard *guard, const Sample *from, const Sample *to)
{
    const Sample nothing = sample_of_nothing(from ? from->what : to->what);
    const Edit edit = {from ? *from : nothing, to ? *to : nothing};
    const pid_t child = samples_same(&edit.from, &edit.to) ? -1 : fork();
    if (child == 0) {
        tell_runs(guard, &edit);
        _exit(0);
    }
    if (child > 0)
        (void)wait_for(child);
}

static void record_edits(const Guard *guard, const Samples *before, const Samples *after)
{
    FOR_EACH (sample, after)
        record_edit(guard, samples_find(before, sample->what.path), sample);
    FOR_EACH (sample, before)
        if (!samples_find(after, sample->what.path))
            record_edit(guard, sample, NULL);
}

/* A jail that wakes now and then is not worth a look at the files, so after the start it must sleep for a whole round.
 */
static void check(IdleWatch *watch, const Launch *launch, bool is_early)
{
    const uint64_t now = activity(launch);
    const bool is_same = now && now == watch->activity;
    watch->activity = now;
    Samples samples = is_same || (now && is_early) ? look(watch, &launch->spec->guard.wanted) : (Samples){0};
    if (samples.count && activity(launch) != now)
        samples_free(&samples);
    if (is_same && samples.count && watch->samples.count)
        record_edits(&launch->guard, &watch->samples, &samples);
    samples_free(&watch->samples);
    watch->samples = samples;
    if (!samples.count)
        stop_waking(watch);
}

IdleWatch idle_watch(const Launch *launch)
{
    const bool is_wanted = launch->guard.file && launch->spec->backend->pids != PIDS_SHARED;
    return (IdleWatch){.began = now_ms(), .next_check = is_wanted ? now_ms() + FIRST_CHECK_MS : NO_DEADLINE};
}

void idle_tend(IdleWatch *watch, const Launch *launch)
{
    const int64_t start = now_ms();
    if (watch->samples.count)
        watch->next_check = MIN(watch->next_check, watch->not_before);
    if (start < watch->next_check)
        return;
    const int64_t interval = MAX(FIRST_CHECK_MS, (start - watch->began) / 2);
    check(watch, launch, interval < ROUND_MS);
    watch->not_before = MAX(watch->not_before, start - BURST_MS) + (now_ms() - start) * REST_FACTOR;
    watch->next_check = MAX(watch->not_before, start + MIN(interval, ROUND_MS));
}

void idle_end(IdleWatch *watch)
{
    stop_waking(watch);
    free(watch->notices.items);
    samples_free(&watch->samples);
}
