/* Finds the known secrets again. One that is not where it was last seen is searched for everywhere. */
#include <poll.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/path.h"
#include "scan.h"

enum { REPEATS_MAX = 1000, PAUSE_MS = 10, NAMED_MAX = 5 };

static bool is_in_tree_above(const Scan *scan, const KnownSecret *secret)
{
    return path_beneath(scan->top, secret->tree) && same_id(file_id_at(secret->tree, S_IFDIR), secret->tree_id);
}

/* Whether a jail could have moved it to, or within, this project. The project may have had another name then. */
static bool could_be_here(const Scan *scan, const KnownSecret *secret)
{
    return !scan->request.is_draft && secret->id.inode &&
           (same_id(secret->tree_id, scan->top_id) || path_beneath(secret->tree, scan->top) ||
            is_in_tree_above(scan, secret));
}

static bool has_moved_before(const KnownSecret *secret)
{
    return !equal(secret->path, secret->origin);
}

/* A copy of the project, such as a draft or a restored backup, has the same paths but other files. */
static void check_path(Scan *scan, const KnownSecret *secret)
{
    if (has_moved_before(secret) && (secret->id.inode || scan->request.is_draft))
        add_as(scan, secret->path, secret->origin, S_IFREG);
    judge_file(scan, secret->path, true);
}

static const FoundSecret *found_again(const Scan *scan, const KnownSecret *secret)
{
    FOR_EACH (found, &scan->report.found)
        if (same_id(found->file.id, secret->id))
            return found;
    return NULL;
}

static bool are_all_found(const Scan *scan, const KnownSecrets *missing)
{
    FOR_EACH (secret, missing)
        if (!found_again(scan, secret))
            return false;
    return true;
}

static bool finds_all(Scan *scan, Walk *walk, const KnownSecrets *missing)
{
    while (walk_on(scan, walk))
        ;
    return are_all_found(scan, missing);
}

/*
 * A running jail could move the file from a directory that is still to be read to one that has been. So a file has gone
 * only if all the listings were true at one moment, and directories that change are read again until that is so.
 */
static Walk search(Scan *scan, const KnownSecrets *missing)
{
    Walk walk = walk_begin(scan->tree, "", true);
    for (int repeats = 0; !finds_all(scan, &walk, missing) && walk_again(&walk); repeats++) {
        if (repeats == REPEATS_MAX)
            die("a hidden file such as %s has been moved, replaced or deleted, and cannot be searched for while %s "
                "keeps changing; try again when that is quieter",
                missing->items[0].path, walk.pending.items[0]);
        (void)poll(NULL, 0, PAUSE_MS);
    }
    return walk;
}

static void add_warning(Scan *scan, const Strings *paths, const char *before, const char *after)
{
    AUTO_FREE char *list = secrets_text(paths, scan->policy->project, NAMED_MAX);
    if (paths->count)
        strings_take(&scan->report.warnings, format("%s%s%s", before, list, after));
}

/* A directory takes the place of the strictest secret that it may hold. */
static void hide_closed(Scan *scan, const Strings *closed, const KnownSecret *secret, const KnownSecret **strictest)
{
    if (*strictest && !entry_is_admin(secret_entry(scan->policy, path_name(secret->origin))))
        return;
    *strictest = secret;
    FOR_EACH (dir, closed)
        add_as(scan, *dir, secret->origin, S_IFDIR);
}

/* A new file at the old path is most likely what an editor has saved. That is too common to be worth a message. */
static void settle(Scan *scan, const KnownSecrets *missing, const Strings *closed)
{
    AUTO_STRINGS Strings moved = {0};
    AUTO_STRINGS Strings gone = {0};
    const KnownSecret *unaccounted = NULL;
    FOR_EACH (secret, missing) {
        const FoundSecret *found = found_again(scan, secret);
        if (found)
            strings_add_once(&moved, found->file.path);
        else if (!file_id_at(secret->path, S_IFREG).inode)
            strings_add_once(&gone, secret->path);
        else if (path_beneath(secret->path, scan->top))
            check_path(scan, secret);
        if (found || !closed->count)
            PUSH(&scan->report.lost, *secret);
        else
            hide_closed(scan, closed, secret, &unaccounted);
    }
    add_warning(scan, &moved, "hidden files had moved, so the whole project was scanned. They stay hidden as: ", "");
    add_warning(scan, &gone, "cannot find these hidden files, although the whole project was scanned: ",
                closed->count ? "" : ". They are taken to be deleted");
    if (unaccounted)
        add_warning(scan, closed, "these directories cannot be searched for a missing secret, so they are hidden: ",
                    ". Make them readable with chmod u+rx, or remove them");
}

void locate_known(Scan *scan)
{
    KnownSecrets missing = {0};
    FOR_EACH (secret, &scan->request.known) {
        const bool is_ours = path_beneath(secret->path, scan->top), is_near = could_be_here(scan, secret);
        if (!(is_ours || is_near) || !secret_entry(scan->policy, path_name(secret->origin)))
            continue;
        const bool is_in_place = is_near && same_id(file_id_at(secret->path, S_IFREG), secret->id);
        if (is_near && !is_in_place)
            PUSH(&missing, *secret);
        else if (is_in_place && is_ours)
            judge_file(scan, secret->path, false);
        else if (is_ours)
            check_path(scan, secret);
    }
    FOR_EACH (secret, &missing)
        if (path_beneath(scan->tree, secret->tree) && is_in_tree_above(scan, secret))
            scan->tree = secret->tree;
    if (missing.count) {
        Walk walk = search(scan, &missing);
        settle(scan, &missing, &walk.closed);
        walk_free(&walk);
    }
    free(missing.items);
}
