/* Learns, at a project's first launch, which secret-like files git tracks. Those are shared on purpose. */
#include <string.h>

#include "base/path.h"
#include "formats/git_index.h"
#include "inspect.h"
#include "scan.h"

enum { SUBMODULES_MAX = 1000, INDEX_MAX = 1024 * 1024 * 1024 };

typedef struct {
    Inspection *self;
    const char *top;
    Buf previous; /* the name of the last entry that counted */
} Learning;

/*
 * A project that was renamed or copied looks new, although a jail may have written its index. That jail saw only the
 * mask, so it could not have recorded the real file's size and time.
 */
static bool describes_file(const IndexEntry *entry, const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 && entry->size == (uint32_t)info.st_size &&
           entry->seconds == (uint32_t)info.st_mtim.tv_sec && entry->nanoseconds == (uint32_t)info.st_mtim.tv_nsec;
}

/* Names must rise, so that a forged index cannot hold many guesses for one file. */
static bool is_in_order(Learning *learning, const char *name)
{
    if (learning->previous.size && strcmp(name, learning->previous.data) <= 0)
        return false;
    learning->previous.size = 0;
    buf_text(&learning->previous, name);
    return true;
}

static bool note_tracked(const IndexEntry *entry, void *state)
{
    Learning *learning = state;
    Inspection *self = learning->self;
    const bool is_submodule = entry->mode == GIT_LINK_MODE;
    if (!(is_submodule || (*path_name(entry->name) && secret_entry(self->policy, path_name(entry->name)))) ||
        !is_in_order(learning, entry->name))
        return true;
    AUTO_FREE char *path = path_join(learning->top, entry->name);
    if (is_submodule) {
        strings_add(&self->input[INPUT_SUBMODULES], path);
        report(self, FINDING_SUBMODULE, path, "", 0);
    } else if (describes_file(entry, path)) {
        report(self, FINDING_FIRST_TRACKED, path_relative(path, self->top), "", 0);
    }
    return true;
}

/* A jail could `git add` a secret to get it shown. So an index that a jail is known to have had is not read. */
static bool learn_from_index(Inspection *self, const Repository *repository)
{
    if (!repository->top || within_any(repository->git_dir, &self->input[INPUT_WAS_WRITABLE]))
        return false;
    Learning learning = {self, repository->top, {0}};
    index_walk(repository->git_dir, repository->hash_size, INDEX_MAX, note_tracked, &learning);
    buf_free(&learning.previous);
    return true;
}

void learn_tracked(Inspection *self)
{
    const Strings *submodules = &self->input[INPUT_SUBMODULES];
    if (!learn_from_index(self, &self->repository))
        return;
    for (size_t i = 0; i < submodules->count && i < SUBMODULES_MAX; i++) {
        const Repository inner = repository_at(submodules->items[i], self->top);
        learn_from_index(self, &inner);
    }
}
