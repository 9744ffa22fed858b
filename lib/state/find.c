#include "state/find.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/path.h"
#include "base/system.h"
#include "policy/policy.h"
#include "state/places.h"

/* Leaves 16 bits of the nanoseconds, so that runs within one second are in order too. */
enum { FRACTION_SHIFT = 14 };

char *new_run_id(void)
{
    struct timespec now = {0};
    struct tm parts;
    char stamp[32] = "";
    if (clock_gettime(CLOCK_REALTIME, &now) == 0 && gmtime_r(&now.tv_sec, &parts))
        (void)strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &parts);
    AUTO_FREE char *tag = random_hex(2);
    return format("%s-%04lx%s", stamp, (unsigned long)now.tv_nsec >> FRACTION_SHIFT, tag);
}

char *new_job_run_id(void)
{
    AUTO_FREE char *id = new_run_id();
    return format("%sj", id);
}

bool is_job_run(const char *id)
{
    return ends_with(id, "j");
}

Strings run_ids(void)
{
    AUTO_FREE char *state = user_state_dir();
    AUTO_FREE char *dir = path_join(state, "runs");
    AUTO_STRINGS Strings names = {0};
    Strings ids = {0};
    list_dir(AT_FDCWD, dir, &names);
    FOR_EACH (name, &names)
        if (**name >= '0' && **name <= '9')
            strings_add(&ids, *name);
    return ids;
}

const char *short_run_id(const char *id)
{
    const char *dash = strrchr(id, '-');
    return dash ? dash + 1 : id;
}

bool run_answers_to(const char *id, const char *word)
{
    return *word && (starts_with(id, word) || equal(short_run_id(id), word));
}

char *run_among(const Strings *ids, const char *word)
{
    const char *found = NULL;
    FOR_EACH (id, ids) {
        if (!run_answers_to(*id, word))
            continue;
        if (found)
            die("more than one run starts with %s; give more of the id", word);
        found = *id;
    }
    return found ? xstrdup(found) : NULL;
}

static char *run_named(const char *word)
{
    AUTO_STRINGS Strings ids = run_ids();
    return run_among(&ids, word);
}

/* Quotes inside a JSON string are escaped, so a substring search can match only the real "project" field. */
bool run_is_of_project(const char *id, const char *project)
{
    AUTO_FREE char *path = run_log_path(id);
    AUTO_CLOSE const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char head[2 * PATH_MAX] = "";
    if (fd < 0 || read(fd, head, sizeof head - 1) < 0)
        return false;
    head[strcspn(head, "\n")] = '\0';
    AUTO_BUF Buf field = {0};
    json_text(&field, "project", project);
    return strstr(head, field.data) != NULL;
}

char *run_latest(const char *project, RunTest *wanted)
{
    AUTO_STRINGS Strings ids = run_ids();
    for (size_t i = ids.count; i--;)
        if (wanted(ids.items[i], project))
            return xstrdup(ids.items[i]);
    return NULL;
}

char *run_choose(const char *word, const char *project, RunTest *wanted, const char *what)
{
    char *id = word ? run_named(word) : run_latest(project, wanted);
    if (!id && word)
        die("there is no run %s; `agent-sandbox-ctl runs --all` lists them", word);
    if (!id)
        die("%s has no %s; name one from `agent-sandbox-ctl runs --all`", project, what);
    return id;
}
