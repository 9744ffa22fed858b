/*
 * The user's installations show in a kept directory on mount points or as links, and those outlast the run. A tool
 * would take a leftover one for an installation, so each is recorded, and removed when what it stood for is gone.
 */
#include "launch/kept.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/wire.h"
#include "launch/own_files.h"
#include "state/kept.h"
#include "state/live.h"
#include "state/stored.h"

typedef struct {
    const char *place;     /* below the project's cache directory */
    const char *host_path; /* what it stands for; empty for a copy */
    uint64_t size, hash;
} Placed;
typedef LIST(Placed) PlacedList;

typedef struct {
    const LaunchSpec *spec;
    PlacedList wanted;
} Tidying;

static PlacedList wanted_by(const LaunchSpec *spec)
{
    PlacedList wanted = {0};
    FOR_EACH (op, &spec->view.ops) {
        const char *content = own_content(op);
        if (op->in_own_dir && path_beneath(op->in_own_dir, spec->cache_dir))
            PUSH(&wanted, (Placed){path_join(path_relative(op->in_own_dir, spec->cache_dir), op->own_place),
                                   op->kind == OP_FILE ? "" : op->path, strlen(content),
                                   hash_bytes(HASH_START, content, strlen(content))});
    }
    return wanted;
}

static void put_placed(Buf *out, const Placed *placed)
{
    put_text(out, placed->place);
    put_text(out, placed->host_path);
    put_u64(out, placed->size);
    put_u64(out, placed->hash);
}

static const Placed *at_place(const PlacedList *list, const char *place)
{
    FOR_EACH (placed, list)
        if (equal(placed->place, place))
            return placed;
    return NULL;
}

static bool is_in_this_jail(const LaunchSpec *spec, const char *place)
{
    AUTO_FREE char *path = path_join(spec->cache_dir, place);
    FOR_EACH (op, &spec->view.ops)
        if (op->rule && op->rule->kind == RULE_OWN && !op->from_host && path_beneath(path, op->source))
            return true;
    return false;
}

/*
 * A copy must not outlast the policy that gave it. A jail or job with another policy may still use a mount point, so
 * that stays. But an empty file would pass for a program on PATH, and goes once this node has no other jail of the
 * project.
 */
static bool is_stale(const LaunchSpec *spec, const Placed *placed)
{
    struct stat info;
    if (!*placed->host_path)
        return is_in_this_jail(spec, placed->place);
    if (lstat(placed->host_path, &info) < 0)
        return errno == ENOENT;
    const bool is_program = S_ISREG(info.st_mode) && is_in_this_jail(spec, placed->place);
    AUTO_FREE char *other = is_program ? live_run_of(spec->project, spec->run_id) : NULL;
    return is_program && !other;
}

static int open_parent(const char *cache_dir, const Placed *placed)
{
    AUTO_FREE char *parent = path_parent(placed->place);
    AUTO_CLOSE const int top = open(cache_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return top < 0 ? -1 : open_no_links(top, parent, O_PATH | O_DIRECTORY, 0);
}

/* The user's settings take the place of those that a jail wrote while the user had none. */
static void move_aside(const char *cache_dir, const Placed *copy)
{
    AUTO_CLOSE const int dir = open_parent(cache_dir, copy);
    const char *name = path_name(copy->place);
    AUTO_FREE char *aside = format("%s.from-jail", name);
    struct stat info;
    if (dir >= 0 && fstatat(dir, name, &info, AT_SYMLINK_NOFOLLOW) == 0 && info.st_size &&
        !own_file_is_unchanged(dir, name, copy->size, copy->hash) && renameat(dir, name, dir, aside) == 0)
        warn("your own %s now replaces the one that a jail wrote, which is kept as %s/%s.from-jail", name, cache_dir,
             copy->place);
}

/* If this fails, it has become the project's own. */
static void remove_if_unchanged(const char *cache_dir, const Placed *placed)
{
    AUTO_CLOSE const int dir = open_parent(cache_dir, placed);
    const char *name = path_name(placed->place);
    if (dir >= 0)
        (void)unlinkat(dir, name, own_file_is_unchanged(dir, name, placed->size, placed->hash) ? 0 : AT_REMOVEDIR);
}

static void review(const Tidying *tidying, const Placed *old, Buf *out)
{
    const Placed *wanted = at_place(&tidying->wanted, old->place);
    if (wanted ? wanted->hash != old->hash && (*old->host_path || *wanted->host_path) : is_stale(tidying->spec, old))
        remove_if_unchanged(tidying->spec->cache_dir, old);
    else if (!wanted)
        put_placed(out, old);
}

static void update_list(const Buf *old, Buf *new, const void *context)
{
    const Tidying *tidying = context;
    AUTO_STRINGS Strings known = {0};
    for (Reader in = old ? reader_of(old->data, old->size) : (Reader){0}; in.left && !in.failed;) {
        AUTO_FREE char *place = get_text(&in);
        AUTO_FREE char *host_path = get_text(&in);
        const uint64_t size = get_u64(&in), hash = get_u64(&in);
        if (!in.failed)
            review(tidying, &(Placed){place, host_path, size, hash}, new);
        if (!*host_path)
            strings_add(&known, place);
    }
    FOR_EACH (placed, &tidying->wanted) {
        if (!*placed->host_path && !strings_have(&known, placed->place))
            move_aside(tidying->spec->cache_dir, placed);
        put_placed(new, placed);
    }
}

static bool has_lasting_dir(const LaunchSpec *spec)
{
    FOR_EACH (op, &spec->view.ops)
        if (op->rule && op->rule->kind == RULE_OWN && !op->from_host && path_beneath(op->source, spec->cache_dir))
            return true;
    return false;
}

void kept_tidy(const LaunchSpec *spec)
{
    AUTO_FREE char *list = path_join(spec->cache_dir, KEPT_PLACED_FILE);
    AUTO_FREE char *project = path_join(spec->cache_dir, KEPT_PROJECT_FILE);
    if (!has_lasting_dir(spec))
        return;
    if (!stored_update(list, update_list, &(Tidying){spec, wanted_by(spec)}))
        warn("cannot write %s (%s); check that there is room, or set CACHE_DIR", list, strerror(errno));
    /* Without this file, `ctl kept --all` shows the directory's name instead. */
    if (!exists(project) && make_dirs(spec->cache_dir, S_IRWXU))
        (void)replace_file(AT_FDCWD, project, spec->project, strlen(spec->project), S_IRUSR | S_IWUSR);
}
