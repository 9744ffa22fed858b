/*
 * The merge job merges files that changed on both sides. Its input is a number N and a path for each, and WORK has
 * N.real, N.draft and perhaps N.base. A missing base is taken from the commit that was checked out when the draft
 * began, which the view WORK/view-I has for the Ith argument, a git directory. A clean merge is left in N.merged.
 */
#include "jailed_git.h"

typedef struct {
    Git git;
    const char *top, *commit;
} Start;
typedef LIST(Start) Starts;

static Starts find_starts(const Strings *names)
{
    Starts starts = {0};
    for (size_t i = 0; i < names->count; i++) {
        const char *common = path_join(project, names->items[i]), *view = format("%s/view-%zu", work, i);
        const Git git = {.dir = common, .objects = path_join(common, "objects")};
        open_view(view, common);
        const Start start = {git, work_tree_of(common),
                             git_text(in_view(git, view), WORDS("rev-parse", "-q", "--verify", "HEAD"))};
        if (start.top && *start.commit)
            PUSH(&starts, start);
    }
    return starts;
}

/* The innermost repository is the one that tracks the path. */
static bool write_committed(const Starts *starts, const char *name, const char *file)
{
    AUTO_FREE char *path = path_join(project, name);
    AUTO_BUF Buf content = {0};
    const Start *best = NULL;
    FOR_EACH (start, starts)
        if (path_beneath(path, start->top) && (!best || path_beneath(start->top, best->top)))
            best = start;
    if (!best ||
        git_status(best->git, WORDS("cat-file", "blob", format("%s:%s", best->commit, path_relative(path, best->top))),
                   &content) != 0)
        return false;
    write_file(file, &content);
    return true;
}

static void merge_one(const Starts *starts, const char *number, const char *name)
{
    const char *real = format("%s/%s.real", work, number), *base = format("%s/%s.base", work, number),
               *drafted = format("%s/%s.draft", work, number);
    AUTO_BUF Buf merged = {0};
    if ((exists(base) || write_committed(starts, name, base)) && exists(drafted) &&
        git_status((Git){.cwd = work}, WORDS("merge-file", "-p", real, base, drafted), &merged) == 0)
        write_file(format("%s/%s.merged", work, number), &merged);
}

void merge_job(const Strings *arguments)
{
    const Starts starts = find_starts(arguments);
    const Strings input = read_input();
    for (size_t i = 0; i + 1 < input.count; i += 2)
        merge_one(&starts, input.items[i], input.items[i + 1]);
}
