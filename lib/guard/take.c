/* Taking a snapshot copies bytes and parses none of them, so unlike the review it needs no confined helper. */
#include <sys/param.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "guard/snapshot.h"

enum { BYTES_BENEATH_MAX = 4 * 1024 * 1024, OTHERS_MAX = 32 };

static Sample take_as(Guarded what, const char *source, bool with_content)
{
    Sample sample = sample_take(source, with_content);
    AUTO_FREE const char *unused = sample.what.path;
    sample.what = (Guarded){xstrdup(what.path), what.kind, what.keys};
    return sample;
}

void samples_add(Samples *samples, const Sample *wanted, const char *source)
{
    const GuardKind kind = wanted->what.kind;
    Sample sample = take_as(wanted->what, source, kind != GUARDED_REPORT);
    sample.is_shielded = wanted->is_shielded;
    if (sample.found != FOUND_NOTHING && (sample.is_shielded || kind == GUARDED_GIT_DIRECTORY))
        sample.id = file_id_at(source, 0);
    AUTO_STRINGS Strings files = {0};
    if (sample.found == FOUND_DIRECTORY && covers_contents(kind))
        sample.whole = files_beneath(source, &files);
    PUSH(samples, sample);
    size_t bytes = 0;
    FOR_EACH (file, &files) {
        AUTO_FREE char *path = path_join(wanted->what.path, path_relative(*file, source));
        Sample part = take_as((Guarded){.path = path, .kind = GUARDED_PART}, *file,
                              kind != GUARDED_REPORT && bytes < BYTES_BENEATH_MAX);
        part.is_shielded = sample.is_shielded;
        bytes += part.content.size;
        PUSH(samples, part);
    }
}

/*
 * A jail that is still running may have planted a hook already. That must not become this run's idea of "before". What
 * is known of the changes since then is taken over too, or this run would undo them.
 */
static void adopt_older_samples(Snapshot *snapshot, const char *file)
{
    Snapshot older = {0};
    if (!snapshot_load(file, &older) ||
        (equal(older.project, snapshot->project) && older.project_id.inode && snapshot->project_id.inode &&
         !same_id(older.project_id, snapshot->project_id)))
        return;
    FOR_EACH (sample, &snapshot->samples) {
        const Sample own = *sample, *earlier = samples_find(&older.samples, own.what.path);
        if (!earlier || earlier->is_shielded || own.what.kind == GUARDED_REPORT || samples_equal(earlier, sample))
            continue;
        *sample = *earlier;
        sample->what = own.what;
        sample->is_shielded = own.is_shielded;
        sample->id = own.id;
        FOR_EACH (edit, &older.edits)
            if (equal(edit->to.what.path, own.what.path))
                PUSH(&snapshot->edits, *edit);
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
    snapshot.samples = (Samples){0};
    snapshot.began = read_clock(CLOCK_REALTIME_COARSE);
    if (git_dir)
        note_git_state(&snapshot, git_dir);
    FOR_EACH (sample, &wanted->samples)
        samples_add(&snapshot.samples, sample, sample->what.path);
    /* The oldest comes last, so that its samples win. */
    for (size_t i = MIN(others->count, OTHERS_MAX); i--;)
        adopt_older_samples(&snapshot, others->items[i]);
    return snapshot;
}
