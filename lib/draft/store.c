/* Each draft is a directory with the files `draft`, `known` and `lock`, and the tree. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "base/wire.h"
#include "draft/draft.h"
#include "state/find.h"

enum { DRAFT_FORMAT = 1, FILE_MAX = 2047 * 1024 * 1024, ABANDONED_S = 60 };

/* DRAFT_DIR may be shared with other users. */
static bool is_ours_alone(const char *dir)
{
    struct stat info;
    return lstat(dir, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == getuid() &&
           !(info.st_mode & (S_IWGRP | S_IWOTH));
}

/* Returns the descriptor that holds the lock, or -1. On a file system without locks it always succeeds. */
static int take_lock(const char *dir)
{
    AUTO_FREE char *path = path_join(dir, "lock");
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0 && (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) ? take_fd(&fd) : -1;
}

int draft_lock(const Draft *draft)
{
    const int lock = take_lock(draft->dir);
    if (lock >= 0)
        return lock;
    if (errno == EWOULDBLOCK)
        die("the draft %s is in use; end its run first, as with agent-sandbox-ctl stop", draft->id);
    die_errno("cannot lock the draft in %s", draft->dir);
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
        const bool is_left = lstat(file, &info) < 0 && errno == ENOENT && lstat(dir, &info) == 0 &&
                             time(NULL) - info.st_mtime > ABANDONED_S;
        AUTO_CLOSE const int lock = is_left ? take_lock(dir) : -1;
        if (lock >= 0)
            (void)remove_tree(AT_FDCWD, dir);
    }
}

Draft draft_new(DraftStore store, const char *run_id, int *lock)
{
    const char *all = store.dir;
    struct timespec now;
    Draft draft = {.id = run_id, .dir = path_join(all, run_id), .project = store.project};
    draft.tree = path_join(draft.dir, "tree");
    AUTO_FREE char *real = make_dirs(all, S_IRWXU) ? realpath(all, NULL) : NULL;
    if (real && (path_within(real, store.project) || !is_ours_alone(all))) {
        (void)rmdir(all);
        die("drafts cannot be kept in %s, which is in the project or not yours alone; set DRAFT_DIR", all);
    }
    if (!real || mkdir(draft.dir, S_IRWXU) < 0 || clock_gettime(CLOCK_REALTIME, &now) < 0)
        die_errno("cannot make a draft in %s; make room, or set DRAFT_DIR", all);
    *lock = draft_lock(&draft);
    draft.began = nanoseconds(now);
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
    return save_part(draft, "known", &known) && save_part(draft, "draft", &head);
}

static bool load_head(const char *all, const char *id, Draft *draft)
{
    AUTO_FREE char *path = format("%s/%s/draft", all, id);
    AUTO_BUF Buf bytes = {0};
    if (!is_ours_alone(all) || !read_file(AT_FDCWD, path, FILE_MAX, &bytes))
        return false;
    Reader in = reader_of(bytes.data, bytes.size);
    const uint32_t version = get_u32(&in);
    *draft = (Draft){.id = xstrdup(id), .dir = path_parent(path), .tree = format("%s/%s/tree", all, id)};
    draft->project = get_text(&in);
    draft->is_copy = get_u32(&in);
    draft->knows_all = get_u32(&in);
    draft->began = get_u64(&in);
    draft->runs = get_strings(&in);
    if (version == DRAFT_FORMAT && reader_done(&in))
        return true;
    warn("%s is damaged or from a newer agent-sandbox; the draft's files are in %s", path, draft->tree);
    return false;
}

static void load_known(Draft *draft)
{
    AUTO_FREE char *path = path_join(draft->dir, "known");
    AUTO_BUF Buf bytes = {0};
    if (!read_file(AT_FDCWD, path, FILE_MAX, &bytes))
        die_errno("cannot read %s", path);
    Reader in = reader_of(bytes.data, bytes.size);
    while (in.left && !in.failed) {
        Known item = {.path = get_text(&in)};
        item.real = get_u64(&in);
        item.drafted = get_u64(&in);
        PUSH(&draft->known, item);
    }
    if (!reader_done(&in))
        die("%s is damaged; the draft's files are in %s", path, draft->tree);
}

bool draft_load(const char *dir, Draft *draft)
{
    AUTO_FREE char *all = path_parent(dir);
    if (!load_head(all, path_name(dir), draft))
        return false;
    load_known(draft);
    return true;
}

static bool answers_to(const Draft *draft, const char *word)
{
    FOR_EACH (run, &draft->runs)
        if (run_answers_to(*run, word))
            return true;
    return false;
}

static size_t search(DraftStore store, const char *word, Draft *latest)
{
    const char *all = store.dir;
    AUTO_STRINGS Strings ids = {0};
    size_t found = 0;
    (void)list_dir(AT_FDCWD, all, &ids);
    FOR_EACH (id, &ids) {
        Draft draft;
        if (load_head(all, *id, &draft) && (word ? answers_to(&draft, word) : equal(draft.project, store.project))) {
            *latest = draft;
            found++;
        }
    }
    return found;
}

bool draft_exists(DraftStore store, const char *word)
{
    return search(store, word, &(Draft){0}) > 0;
}

Draft draft_find(DraftStore store, const char *word)
{
    Draft draft = {0};
    const size_t found = search(store, word, &draft);
    if (!found)
        die("%s has no draft in %s; `agent-sandbox-ctl runs --all` marks the runs that have one",
            word ? word : store.project, store.dir);
    if (word && found > 1)
        die("more than one draft starts with %s; give more of the id", word);
    load_known(&draft);
    return draft;
}

/* On NFS the directory cannot be removed while the lock file is open. A later sweep removes it. */
void draft_remove(const Draft *draft)
{
    AUTO_FREE char *head = path_join(draft->dir, "draft");
    if (!remove_tree(AT_FDCWD, head) || !remove_tree(AT_FDCWD, draft->tree))
        warn("cannot remove the draft in %s: %s", draft->dir, strerror(errno));
    (void)remove_tree(AT_FDCWD, draft->dir);
}
