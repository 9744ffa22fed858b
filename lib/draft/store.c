/* Each draft is a directory with the files `draft`, `known` and `lock`, the tree, and what merges need. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "base/wire.h"
#include "draft/draft.h"
#include "state/lock.h"

enum { DRAFT_FORMAT = 2, FILE_MAX = 2047 * 1024 * 1024, ABANDONED_S = 60 };

/* DRAFT_DIR may be shared with other users. */
static bool is_ours_alone(const char *dir)
{
    struct stat info;
    return lstat(dir, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == getuid() &&
           !(info.st_mode & (S_IWGRP | S_IWOTH));
}

/* Returns the descriptor that holds the lock, or -1. The lock's name is the draft's directory. */
static int take_lock(const char *dir)
{
    AUTO_FREE char *path = path_join(dir, "lock");
    return lock_open(path, dir, HOLD_INDEFINITELY, false);
}

bool draft_is_in_use(const Draft *draft)
{
    AUTO_CLOSE const int lock = take_lock(draft->dir);
    if (lock >= 0)
        lock_release(draft->dir);
    return lock < 0 && errno == EWOULDBLOCK;
}

int draft_lock(const Draft *draft)
{
    const int lock = take_lock(draft->dir);
    if (lock >= 0)
        return lock;
    if (errno != EWOULDBLOCK)
        die_errno("cannot lock the draft in %s", draft->dir);
    AUTO_FREE char *claim = lock_claim(draft->dir);
    die("the draft %s is in use; end its run first, as with agent-sandbox-ctl stop%s%s", draft->id,
        claim ? ". If it was killed on another host, remove " : "", claim ? claim : "");
}

/* Removes what an interrupted copy or removal left behind. */
static void sweep(const char *all)
{
    AUTO_STRINGS Strings ids = {0};
    (void)list_dir(AT_FDCWD, all, &ids);
    FOR_EACH (id, &ids) {
        AUTO_FREE char *dir = path_join(all, *id);
        AUTO_FREE char *file = path_join(dir, "draft");
        struct stat info;
        const bool is_left = **id != '.' && lstat(file, &info) < 0 && errno == ENOENT && lstat(dir, &info) == 0 &&
                             time(NULL) - info.st_mtime > ABANDONED_S;
        AUTO_CLOSE const int lock = is_left ? take_lock(dir) : -1;
        if (lock < 0)
            continue;
        (void)remove_tree(AT_FDCWD, dir);
        lock_release(dir);
    }
}

/* An inode number alone could be used again by another project. */
uint64_t project_identity(const char *project)
{
    struct statx info;
    if (statx(AT_FDCWD, project, 0, STATX_INO | STATX_BTIME, &info) < 0 || !(info.stx_mask & STATX_BTIME))
        return 0;
    const uint64_t parts[] = {info.stx_ino, (uint64_t)info.stx_btime.tv_sec, info.stx_btime.tv_nsec};
    return info.stx_btime.tv_sec ? hash_bytes(HASH_START, parts, sizeof parts) : 0;
}

Draft draft_new(DraftStore store, const char *run_id, int *lock)
{
    const char *all = store.dir;
    Draft draft = {.id = run_id, .dir = path_join(all, run_id), .project = store.project};
    draft.tree = path_join(draft.dir, "tree");
    AUTO_FREE char *real = make_dirs(all, S_IRWXU) ? realpath(all, NULL) : NULL;
    if (real && (path_within(real, store.project) || !is_ours_alone(all))) {
        (void)rmdir(all);
        die("drafts cannot be kept in %s, which is in the project or not yours alone; set DRAFT_DIR", all);
    }
    if (!real || mkdir(draft.dir, S_IRWXU) < 0)
        die_errno("cannot make a draft in %s; make room, or set DRAFT_DIR", all);
    *lock = draft_lock(&draft);
    draft.identity = project_identity(store.project);
    draft_mark_time(&draft);
    sweep(all);
    return draft;
}

static int known_order(const void *a, const void *b)
{
    return strcmp(((const Known *)a)->path, ((const Known *)b)->path);
}

void draft_sort(Draft *draft)
{
    if (draft->known.count)
        qsort(draft->known.items, draft->known.count, sizeof(Known), known_order);
}

Known *draft_known(const Draft *draft, const char *path)
{
    return draft->known.count
               ? bsearch(&(Known){.path = path}, draft->known.items, draft->known.count, sizeof(Known), known_order)
               : NULL;
}

uint64_t stamp_of(const struct stat *info)
{
    const uint64_t parts[] = {info->st_ino, (uint64_t)info->st_ctim.tv_sec, (uint64_t)info->st_ctim.tv_nsec};
    return S_ISDIR(info->st_mode) ? info->st_mode & (S_IFMT | ACCESSPERMS)
                                  : hash_bytes(HASH_START, parts, sizeof parts);
}

static bool save_part(const Draft *draft, const char *name, const Buf *bytes)
{
    AUTO_FREE char *path = path_join(draft->dir, name);
    return replace_file(AT_FDCWD, path, bytes->data, bytes->size, S_IRUSR | S_IWUSR);
}

bool draft_save(Draft *draft)
{
    AUTO_BUF Buf known = {0};
    AUTO_BUF Buf head = {0};
    draft_sort(draft);
    FOR_EACH (item, &draft->known) {
        put_text(&known, item->path);
        put_u64(&known, item->real);
        put_u64(&known, item->drafted);
    }
    put_u32(&head, DRAFT_FORMAT);
    put_text(&head, draft->project);
    put_u32(&head, draft->is_copy);
    put_u32(&head, draft->knows_all);
    put_u64(&head, draft->began);
    put_strings(&head, &draft->runs);
    put_u64(&head, draft->clock.boot);
    put_u64(&head, draft->clock.offset);
    put_u64(&head, draft->identity);
    put_u64(&head, draft->turn);
    return save_part(draft, "known", &known) && save_part(draft, "draft", &head);
}

static bool read_head(Reader in, Draft *draft)
{
    const uint32_t version = get_u32(&in);
    draft->project = get_text(&in);
    draft->is_copy = get_u32(&in);
    draft->knows_all = get_u32(&in);
    draft->began = get_u64(&in);
    draft->runs = get_strings(&in);
    if (version > 1) {
        draft->clock.boot = get_u64(&in);
        draft->clock.offset = get_u64(&in);
        draft->identity = get_u64(&in);
        draft->turn = get_u64(&in);
    }
    return version >= 1 && version <= DRAFT_FORMAT && reader_done(&in);
}

/* False if there is no draft, as while one is being made or removed. */
static bool load_head(const char *all, const char *id, Draft *draft)
{
    AUTO_FREE char *path = format("%s/%s/draft", all, id);
    AUTO_BUF Buf bytes = {0};
    if (*id == '.' || !is_ours_alone(all) || !exists(path))
        return false;
    *draft = (Draft){.id = xstrdup(id), .dir = path_parent(path), .tree = format("%s/%s/tree", all, id)};
    if (!read_file(AT_FDCWD, path, FILE_MAX, &bytes) || !read_head(reader_of(bytes.data, bytes.size), draft))
        *draft = (Draft){.id = draft->id, .dir = draft->dir, .tree = draft->tree, .project = "", .is_damaged = true};
    return true;
}

bool draft_load_known(Draft *draft)
{
    AUTO_FREE char *path = path_join(draft->dir, "known");
    AUTO_BUF Buf bytes = {0};
    if (draft->is_damaged || !read_file(AT_FDCWD, path, FILE_MAX, &bytes))
        return false;
    Reader in = reader_of(bytes.data, bytes.size);
    while (in.left && !in.failed) {
        Known item = {.path = get_text(&in)};
        item.real = get_u64(&in);
        item.drafted = get_u64(&in);
        PUSH(&draft->known, item);
    }
    return reader_done(&in);
}

bool draft_load_head(const char *dir, Draft *draft)
{
    AUTO_FREE char *all = path_parent(dir);
    return load_head(all, path_name(dir), draft) && !draft->is_damaged;
}

bool draft_load(const char *dir, Draft *draft)
{
    return draft_load_head(dir, draft) && draft_load_known(draft);
}

Drafts drafts_in(const char *dir)
{
    AUTO_STRINGS Strings ids = {0};
    Drafts drafts = {0};
    Draft draft;
    (void)list_dir(AT_FDCWD, dir, &ids);
    FOR_EACH (id, &ids)
        if (load_head(dir, *id, &draft))
            PUSH(&drafts, draft);
    return drafts;
}

/* A counter, as the clock can step back. */
void draft_take_turn(Draft *draft)
{
    AUTO_FREE char *all = path_parent(draft->dir);
    const Drafts others = drafts_in(all);
    FOR_EACH (other, &others)
        draft->turn = MAX(draft->turn, other->turn + 1);
    free(others.items);
}

/* On NFS the directory cannot be removed while the lock file is open. A later sweep removes it. */
void draft_remove(const Draft *draft)
{
    AUTO_FREE char *head = path_join(draft->dir, "draft");
    if (!remove_tree(AT_FDCWD, head) || !remove_tree(AT_FDCWD, draft->tree))
        warn("cannot remove the draft in %s: %s", draft->dir, strerror(errno));
    (void)remove_tree(AT_FDCWD, draft->dir);
}
