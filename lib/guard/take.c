/* Taking a snapshot copies bytes and parses none of them, so unlike the review it needs no confined helper. */
#include <sys/param.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "guard/snapshot.h"

enum { BYTES_BENEATH_MAX = 4 * 1024 * 1024, SNAPSHOT_MAX = 1024 * 1024 * 1024, OTHERS_MAX = 32 };

static void add_sample(Snapshot *snapshot, Guarded file)
{
    const bool keeps_content = file.kind != GUARDED_REPORT;
    Sample sample = sample_take(file.path, keeps_content);
    sample.what = file;
    AUTO_STRINGS Strings paths = {0};
    if (sample.found == FOUND_DIRECTORY && covers_contents(file.kind))
        sample.whole = files_beneath(file.path, &paths);
    PUSH(&snapshot->samples, sample);
    size_t bytes = 0;
    FOR_EACH (path, &paths) {
        Sample part = sample_take(*path, keeps_content && bytes < BYTES_BENEATH_MAX);
        part.what.kind = GUARDED_PART;
        bytes += part.content.size;
        PUSH(&snapshot->samples, part);
    }
}

/* A jail that is still running may have planted a hook already. That must not become this run's idea of "before". */
static void adopt_older_samples(Snapshot *snapshot, const char *file)
{
    AUTO_BUF Buf bytes = {0};
    Snapshot older = {0};
    if (!read_file(AT_FDCWD, file, SNAPSHOT_MAX, &bytes) || !snapshot_decode(reader_of(bytes.data, bytes.size), &older))
        return;
    FOR_EACH (sample, &snapshot->samples) {
        const Guarded what = sample->what;
        const Sample *earlier = snapshot_find(&older, what.path);
        if (earlier && what.kind != GUARDED_REPORT && !samples_equal(earlier, sample))
            *sample = *earlier;
        sample->what = what;
    }
}

static void note_git_state(Snapshot *snapshot, const char *git_dir)
{
    AUTO_FREE char *path = path_join(git_dir, "logs/HEAD");
    struct stat reflog;
    snapshot->reflog_size = stat(path, &reflog) == 0 ? (uint64_t)reflog.st_size : 0;
    snapshot->index_changed = change_time(git_dir, "index");
}

Snapshot snapshot_take(const Snapshot *wanted, const char *git_dir, const Strings *others)
{
    Snapshot snapshot = *wanted;
    snapshot.samples = (__typeof__(snapshot.samples)){0};
    struct timespec now;
    if (clock_gettime(CLOCK_REALTIME_COARSE, &now) < 0)
        die_errno("cannot read the clock");
    snapshot.began = nanoseconds(now);
    if (git_dir)
        note_git_state(&snapshot, git_dir);
    FOR_EACH (sample, &wanted->samples)
        add_sample(&snapshot, sample->what);
    /* The oldest comes last, so that its samples win. */
    for (size_t i = MIN(others->count, OTHERS_MAX); i--;)
        adopt_older_samples(&snapshot, others->items[i]);
    return snapshot;
}
