/*
 * The history job answers with "commit" and a description for each commit of a run, and with "deleted" and a path for
 * each file that git knows and may have lost. Its arguments are the run's first and last second. WORK/reflog has the
 * lines that the run added to the reflog of HEAD. Without that file, the real reflog is read.
 */
#include <regex.h>
#include <stdlib.h>

#include "jailed_git.h"

enum { OLD = 1, NEW, SECONDS, ACTION, SUBJECT, PARTS };

static regex_t compiled(const char *pattern)
{
    regex_t regex;
    if (regcomp(&regex, pattern, REG_EXTENDED) != 0)
        die("cannot compile %s", pattern);
    return regex;
}

static Strings reflog_lines(void)
{
    const char *given = path_join(work, "reflog");
    const char *path = exists(given) ? given : git_text((Git){0}, WORDS("rev-parse", "--git-path", "logs/HEAD"));
    AUTO_BUF Buf text = {0};
    return split(read_file(AT_FDCWD, path, SIZE_MAX / 2, &text) ? text.data : NULL, "\n");
}

static const char *part_of(const char *line, regmatch_t part)
{
    return xstrndup(line + part.rm_so, (size_t)(part.rm_eo - part.rm_so));
}

/* Returns the commit that the run started from. */
static const char *answer_commits(long long began, long long ended)
{
    const regex_t entry = compiled("^([0-9a-f]+) ([0-9a-f]+) .*> ([0-9]+) [-+][0-9]+\t([^:]*): (.*)$");
    const regex_t commits =
        compiled("^(commit|cherry-pick|revert|am|merge|pull|rebase.*\\((pick|reword|squash|fixup|continue)\\))");
    AUTO_STRINGS Strings lines = reflog_lines();
    const char *first = NULL;
    FOR_EACH (line, &lines) {
        regmatch_t parts[PARTS];
        if (regexec(&entry, *line, PARTS, parts, 0) != 0)
            continue;
        const long long seconds = strtoll(*line + parts[SECONDS].rm_so, NULL, 10);
        const char *subject = *line + parts[SUBJECT].rm_so;
        if (seconds < began || seconds > ended)
            continue;
        first = first ? first : part_of(*line, parts[OLD]);
        if (regexec(&commits, part_of(*line, parts[ACTION]), 0, NULL, 0) == 0 &&
            !starts_with(subject, "Fast-forward")) {
            answer("commit");
            answer(format("%.12s %s", part_of(*line, parts[NEW]), subject));
        }
    }
    return first ? first : "HEAD";
}

static void add_listed(Map *paths, const Strings *words)
{
    AUTO_BUF Buf out = {0};
    AUTO_STRINGS Strings names = git_status((Git){0}, words, &out) == 0 ? strings_from(&out) : (Strings){0};
    FOR_EACH (name, &names)
        map_set(paths, *name, "");
}

void history_job(const Strings *arguments)
{
    const char *first = answer_commits(strtoll(arguments->items[0], NULL, 10), strtoll(arguments->items[1], NULL, 10));
    Map deleted = {0};
    add_listed(&deleted, WORDS("ls-files", "-z", "--deleted"));
    add_listed(&deleted,
               WORDS("diff-index", "--cached", "--relative", "--name-only", "--diff-filter=D", "-z", first, "--"));
    FOR_EACH (path, &deleted.names) {
        answer("deleted");
        answer(*path);
    }
}
