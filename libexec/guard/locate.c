/* Finds the project of a snapshot, which may have been renamed, or replaced by another at the same path. */
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "guard.h"

static char *above_or_at(const char *start, FileId id)
{
    AUTO_FREE char *parent = path_parent(start);
    if (same_id(file_id_at(start, S_IFDIR), id))
        return xstrdup(start);
    return equal(parent, start) ? NULL : above_or_at(parent, id);
}

static char *beside(const char *project, FileId id)
{
    AUTO_FREE char *parent = path_parent(project);
    AUTO_STRINGS Strings names = {0};
    list_dir(AT_FDCWD, parent, &names);
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = path_join(parent, *name);
        if (same_id(file_id_at(path, S_IFDIR), id))
            return take_pointer(&path);
    }
    return NULL;
}

static const char *search(const Circumstances *known, const Snapshot *snapshot)
{
    const FileId id = snapshot->project_id;
    if (!id.inode)
        return known->ran_here || exists(snapshot->project) ? snapshot->project : NULL;
    if (*known->project)
        return exists(known->project) ? known->project : NULL;
    if (same_id(file_id_at(snapshot->project, S_IFDIR), id))
        return snapshot->project;
    const char *found = above_or_at(known->here, id);
    return found ? found : beside(snapshot->project, id);
}

static void move_path(const char **path, const char *from, const char *to)
{
    if (path_within(*path, from))
        *path = format("%s%s", to, *path + strlen(from));
}

static void move_paths(Strings *paths, const char *from, const char *to)
{
    FOR_EACH (path, paths)
        move_path((const char **)path, from, to);
}

Whereabouts locate_project(const Circumstances *known, Snapshot *snapshot)
{
    const char *from = snapshot->project;
    open_the_way(*known->project ? known->project : from);
    const char *to = search(known, snapshot);
    if (!to)
        return *known->project ? PROJECT_DELETED : exists(from) ? PROJECT_REPLACED : PROJECT_LOST;
    if (equal(from, to))
        return PROJECT_FOUND;
    FOR_EACH (sample, &snapshot->samples)
        move_path(&sample->what.path, from, to);
    move_paths(&snapshot->known_dirs, from, to);
    move_paths(&snapshot->unguarded, from, to);
    move_paths(&snapshot->exposed, from, to);
    snapshot->project = to;
    return PROJECT_FOUND;
}

Snapshot snapshot_part(const Snapshot *snapshot, bool in_project)
{
    Snapshot part = *snapshot;
    part.samples = (Samples){0};
    FOR_EACH (sample, &snapshot->samples)
        if (path_within(sample->what.path, snapshot->project) == in_project)
            PUSH(&part.samples, *sample);
    return part;
}
