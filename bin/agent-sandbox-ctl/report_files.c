/* The report's sections on the project: changed files, deleted files and commits. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/trees.h"
#include "draft/jobs.h"
#include "ignored.h"
#include "report.h"
#include "state/places.h"

enum { WALKED_MAX = 500000, DEPTH_MAX = 64, CLOCK_TICK_MS = 10 };

typedef struct {
    Report *report;
    PolicyInput options;
    const char *scratch;
    int real, drafted; /* the project, and the tree of the run's draft if that is still there */
    bool is_recorded;  /* `changes.reflog` has exactly the run's lines */
    RunChanges changes;
} Search;

static bool is_within_run(const Report *report, const struct stat *info)
{
    const int64_t changed = info->st_ctim.tv_sec * 1000 + info->st_ctim.tv_nsec / 1000000;
    return changed + CLOCK_TICK_MS >= report->began && changed <= report->ended;
}

/* Writes are not logged, so changed files are found by their ctime. This includes changes made outside the jail. */
static void find_changed(Search *search, int parent, const char *path, int depth, size_t *budget)
{
    AUTO_CLOSEDIR DIR *dir = open_dir_stream(openat(parent, depth ? path_name(path) : ".", OPEN_DIR));
    for (const struct dirent *entry; dir && *budget && (entry = next_entry(dir)); *budget -= *budget > 0) {
        AUTO_FREE char *child = depth ? path_join(path, entry->d_name) : xstrdup(entry->d_name);
        struct stat info;
        if (equal(entry->d_name, ".git") || fstatat(dirfd(dir), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        if (S_ISDIR(info.st_mode) && depth < DEPTH_MAX)
            find_changed(search, dirfd(dir), child, depth + 1, budget);
        else if (is_within_run(search->report, &info))
            strings_add(&search->changes.changed, child);
    }
}

/* Git does not know when a file went. The nearest directory that is left does, unless it has changed again since. */
static bool went_during_run(const Search *search, const char *path)
{
    AUTO_FREE char *dir = xstrndup(path, (size_t)(path_name(path) - path));
    struct stat info;
    if (strings_have(&search->changes.listed, dir) || fstatat(search->real, path, &info, AT_SYMLINK_NOFOLLOW) == 0)
        return false;
    while (fstatat(search->real, dir, &info, AT_EMPTY_PATH) < 0 && *dir) {
        dir[strlen(dir) - 1] = '\0';
        dir[path_name(dir) - dir] = '\0';
    }
    return is_within_run(search->report, &info);
}

/* A run that has not ended has no record, so its commits are found in the reflog by their times. */
static bool export_reflog(const Search *search, const char *work)
{
    AUTO_FREE char *file = path_join(work, "reflog");
    const Buf *lines = &search->changes.reflog;
    if (!search->is_recorded && (!search->changes.is_draft || copy_out(search->drafted, ".git/logs/HEAD", file)))
        return true;
    return replace_file(AT_FDCWD, file, lines->data, lines->size, S_IRUSR | S_IWUSR);
}

static void ask_git(Search *search)
{
    Report *report = search->report;
    AUTO_STRINGS Strings seconds = {0};
    Strings answers = {0};
    Workshop workshop;
    Error unused;
    strings_take(&seconds, format("%" PRId64, report->began / 1000));
    strings_take(&seconds, format("%" PRId64, report->ended / 1000));
    if (!workshop_make(search->scratch, &workshop))
        return;
    if (export_reflog(search, workshop.work))
        (void)run_jailed_git(&(GitJob){"history", &search->options, &workshop, .arguments = seconds}, &answers,
                             &unused);
    workshop_remove(&workshop);
    for (size_t i = 0; i + 1 < answers.count; i += 2) {
        if (equal(answers.items[i], "commit"))
            PUSH(&report->sections[COMMITTED], (Row){.subject = answers.items[i + 1], .remark = ""});
        else if (!search->changes.is_draft && went_during_run(search, answers.items[i + 1]))
            strings_add(&search->changes.deleted, answers.items[i + 1]);
    }
}

static void add_files(const Search *search, SectionId id, const Strings *paths, bool folds)
{
    const IgnoreRules rules = {&search->options, search->scratch, search->real, search->drafted};
    AUTO_STRINGS Strings ignored = folds ? find_ignored(&rules, paths) : (Strings){0};
    AUTO_FREE char *places = ignored_places(&ignored);
    if (ignored.count)
        PUSH(&search->report->sections[id],
             (Row){.subject = format("%zu that git ignores, in %s; --ignored lists them", ignored.count, places),
                   .remark = ""});
    FOR_EACH (path, paths)
        if (!sorted_have(&ignored, *path))
            PUSH(&search->report->sections[id], (Row){.subject = *path, .remark = ""});
}

/* A draft whose run is killed or still going has no record, and jobs outdate the record. So those are compared now. */
static void look_at_draft(Search *search, DraftStore store)
{
    const Report *report = search->report;
    const char *session = report->job && report->jobs.count ? report->jobs.items[0].session : report->id;
    if (!draft_exists(store, session))
        return;
    Draft draft = draft_choose(store, session);
    if (draft_has_had_jobs(&draft)) {
        search->changes = (RunChanges){0};
        search->is_recorded = false;
    }
    Changes changes = {0};
    Error unused;
    search->drafted = open(draft.tree, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (!search->changes.is_draft && draft_load_known(&draft) && draft_changes(&draft, search->real, &changes, &unused))
        draft_sum_up(&changes, &search->changes);
}

void report_add_files(Report *report, Options *options, const char *project, bool folds)
{
    AUTO_CLOSE const int real = open(project, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *scratch = run_state_dir(report->id);
    Search search = {.report = report, .options = options->input, .scratch = scratch, .real = real, .drafted = -1};
    search.options.project_dir = project;
    /* Each of a job's runs has recorded only its own part, so the whole is found by time. */
    const bool is_one_run = !report->job || report->runs.count == 1;
    search.is_recorded = is_one_run && (run_changes_load(report->id, &search.changes) || report->has_ended);
    look_at_draft(&search, draft_store(policy_anywhere(options)));
    if (!search.changes.is_draft)
        find_changed(&search, real, "", 0, &(size_t){WALKED_MAX});
    ask_git(&search);
    add_files(&search, CHANGED, &search.changes.changed, folds);
    add_files(&search, DELETED, &search.changes.deleted, folds);
    close_at_exit(&search.drafted);
}
