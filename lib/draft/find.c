/* Which draft a word, or no word, means. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "draft/jobs.h"
#include "state/find.h"

static bool is_of_project(const Draft *draft, const char *project, uint64_t identity)
{
    if (draft->is_damaged)
        return run_is_of_project(draft->id, project);
    return equal(draft->project, project) || (identity && draft->identity == identity);
}

/* The start of an id is enough only in the draft's own project. */
static bool is_named(const char *id, const char *word, bool is_here)
{
    return is_here ? run_answers_to(id, word) : equal(id, word) || equal(short_run_id(id), word);
}

static bool answers_to(const Draft *draft, const char *word, bool is_here)
{
    FOR_EACH (run, &draft->runs)
        if (is_named(*run, word, is_here))
            return true;
    return is_named(draft->id, word, is_here);
}

static int latest_first(const void *a, const void *b)
{
    const Draft *first = a, *second = b;
    return first->turn != second->turn ? (first->turn > second->turn ? -1 : 1) : strcmp(second->id, first->id);
}

static Drafts search(DraftStore store, const char *word)
{
    const uint64_t identity = project_identity(store.project);
    const Drafts all = drafts_in(store.dir);
    Drafts found = {0};
    FOR_EACH (draft, &all) {
        const bool is_here = is_of_project(draft, store.project, identity);
        draft->project = is_here ? store.project : draft->project;
        if (word ? answers_to(draft, word, is_here) : is_here)
            PUSH(&found, *draft);
    }
    free(all.items);
    if (found.count)
        qsort(found.items, found.count, sizeof(Draft), latest_first);
    return found;
}

/* A killed run can leave a draft with no changes, and `git status` alone rewrites the index. */
static bool is_empty_leftover(Draft draft)
{
    AUTO_CLOSE const int real = open(draft.project, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    Changes changes = {0};
    Error unused;
    bool is_empty = real >= 0 && draft_load_known(&draft) && draft_changes(&draft, real, &changes, &unused);
    FOR_EACH (change, &changes)
        is_empty &= equal(change->path, ".git/index");
    free(changes.items);
    free(draft.known.items);
    return is_empty && !draft_is_in_use(&draft) && !draft_has_had_jobs(&draft);
}

bool draft_exists(DraftStore store, const char *word)
{
    const Drafts found = search(store, word);
    free(found.items);
    return found.count > 0;
}

Draft draft_choose(DraftStore store, const char *word)
{
    const Drafts found = search(store, word);
    if (!found.count)
        die("%s has no draft in %s; `agent-sandbox-ctl runs --all` marks the runs that have one",
            word ? word : store.project, store.dir);
    if (word && found.count > 1)
        die("more than one draft starts with %s, such as %s and %s; give more of the id", word, found.items[0].id,
            found.items[1].id);
    size_t latest = 0;
    while (found.count > 1 && latest < found.count && is_empty_leftover(found.items[latest]))
        latest++;
    const Draft draft = found.items[latest % found.count];
    free(found.items);
    return draft;
}

Draft draft_find(DraftStore store, const char *word)
{
    Draft draft = draft_choose(store, word);
    if (!draft_load_known(&draft))
        die("the draft %s is damaged or from a newer agent-sandbox. Its files are in %s. To throw it away: "
            "agent-sandbox-ctl discard %s",
            draft.id, draft.tree, draft.id);
    return draft;
}
