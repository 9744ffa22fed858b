/* The accept verb: shows the changes that the auto-run guard set aside, then restores them. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/trees.h"
#include "guard/guard.h"
#include "guard/snapshot.h"
#include "paths/host.h"
#include "state/places.h"
#include "verbs.h"

enum { LINES_SHOWN = 200 };

/* Resolves symlinks like realpath, but also accepts a path that does not exist. */
static char *real_path(const char *path)
{
    const PathMap paths = host_path_map();
    return resolve_path(&paths, path);
}

static char *aside_path(const char *run_id, const char *slot, const char *name)
{
    AUTO_FREE char *dir = aside_dir(run_id);
    AUTO_FREE char *real = real_path(dir);
    return format("%s/%s/%s", real, slot, name);
}

static Strings slots_of(const char *run_id)
{
    AUTO_FREE char *dir = aside_dir(run_id);
    Strings slots = {0};
    list_dir(AT_FDCWD, dir, &slots);
    return slots;
}

static bool is_of_project(const char *run_id, const char *project)
{
    AUTO_STRINGS Strings slots = slots_of(run_id);
    AUTO_FREE char *path = slots.count ? aside_path(run_id, slots.items[0], "project") : NULL;
    AUTO_FREE char *owner = path ? read_text(AT_FDCWD, path) : NULL;
    return owner && equal(owner, project);
}

/*
 * Returns the run whose id starts with `prefix`. Without a prefix, returns the project's latest run that has files set
 * aside.
 */
static char *find_run(const char *prefix, const char *project)
{
    AUTO_FREE char *state = user_state_dir();
    AUTO_FREE char *dir = path_join(state, "runs");
    AUTO_STRINGS Strings ids = {0};
    const char *found = NULL;
    list_dir(AT_FDCWD, dir, &ids);
    FOR_EACH (id, &ids) {
        if (prefix ? !starts_with(*id, prefix) : !is_of_project(*id, project))
            continue;
        if (prefix && found)
            die("more than one run starts with %s; give more of the id", prefix);
        found = *id;
    }
    return found ? xstrdup(found) : NULL;
}

static void show_lines(const Sample *sample, const Sample *other, char sign, Buf *out)
{
    AUTO_STRINGS Strings lines = split(sample->content.data, "\n");
    AUTO_FREE char *others = format("\n%s\n", other->content.data);
    size_t shown = 0;
    FOR_EACH (line, &lines) {
        AUTO_FREE char *framed = format("\n%s\n", *line);
        AUTO_FREE char *spaced = replaced(*line, "\t", "    ");
        AUTO_FREE char *safe = escaped(spaced);
        if (!strstr(others, framed) && shown++ < LINES_SHOWN)
            buf_format(out, "%c %s%s\n", sign, sample->found == FOUND_LINK ? "a link to " : "", safe);
    }
    if (shown > LINES_SHOWN || strlen(sample->content.data) != sample->content.size || sample->found == FOUND_DIRECTORY)
        buf_format(out, "%c and more that is not shown\n", sign);
}

static bool put_back(const char *theirs, const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE const int dir = make_dirs_no_links(parent);
    AUTO_FREE char *slot = path_parent(theirs);
    return dir >= 0 && (unlinkat(dir, path_name(path), 0) == 0 || errno == ENOENT) &&
           copy_tree(AT_FDCWD, theirs, dir, path_name(path)) && remove_tree(AT_FDCWD, slot);
}

static bool accept_one(const char *run_id, const char *slot, const char *path)
{
    AUTO_FREE char *theirs_path = aside_path(run_id, slot, "theirs");
    AUTO_FREE char *ours_path = aside_path(run_id, slot, "ours");
    const Sample theirs = sample_take(theirs_path, true), ours = sample_take(ours_path, true),
                 now = sample_take(path, true);
    AUTO_BUF Buf out = {0};
    AUTO_FREE char *safe = escaped(path);
    buf_format(&out, "%s\n", safe);
    show_lines(&ours, &theirs, '-', &out);
    show_lines(&theirs, &ours, '+', &out);
    print_out(&out);
    if (!samples_equal(&ours, &now) || theirs.found == FOUND_NOTHING)
        warn("%s has changed since, so it is left as it is; merge from %s yourself", path, theirs_path);
    else if (!put_back(theirs_path, path))
        warn("cannot put %s back: %s; it is kept as %s", path, strerror(errno), theirs_path);
    else
        return true;
    return false;
}

static bool is_chosen(const char *path, char *const *wanted)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    for (char *const *name = wanted; name && *name; name++) {
        AUTO_FREE char *whole = **name == '/' || !here ? xstrdup(*name) : path_join(here, *name);
        AUTO_FREE char *real = real_path(whole);
        if (path_within(path, real))
            return true;
    }
    return !wanted || !*wanted;
}

int verb_accept(int argc, char **argv)
{
    Strings words;
    Options options = verb_options(argc, argv, SIZE_MAX, &words, "accept [RUN] [PATH...]");
    guard_sweep();
    AUTO_FREE char *named = words.count && **words.items ? find_run(words.items[0], NULL) : NULL;
    AUTO_FREE char *run_id = named ? xstrdup(named) : find_run(NULL, policy_anywhere(&options)->project);
    AUTO_STRINGS Strings slots = run_id ? slots_of(run_id) : (Strings){0};
    size_t chosen = 0, accepted = 0;
    FOR_EACH (slot, &slots) {
        AUTO_FREE char *file = aside_path(run_id, *slot, "path");
        AUTO_FREE char *path = read_text(AT_FDCWD, file);
        if (path && is_chosen(path, named ? words.items + 1 : words.items)) {
            chosen++;
            accepted += accept_one(run_id, *slot, path);
        }
    }
    if (!chosen)
        die_with(1, "nothing is set aside for that run, project or path; the warning at the end of a run gives its id");
    say("put back %zu of %zu", accepted, chosen);
    return accepted != chosen;
}
