#include "state/live.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "base/files.h"
#include "state/runtime.h"

char *live_run_file(const char *id, const char *name)
{
    return format("%s/%s/%s", runtime_dir_name(), id, name);
}

/* A run is live while its launcher holds a lock on the run's directory. */
bool run_is_live(const char *id)
{
    AUTO_FREE char *path = live_run_file(id, "");
    AUTO_CLOSE const int dir = runtime_dir(false) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    return dir >= 0 && flock(dir, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

pid_t run_launcher(const char *id, char **project)
{
    AUTO_FREE char *path = live_run_file(id, LAUNCHER_FILE);
    AUTO_FREE char *text = read_text(AT_FDCWD, path);
    if (!text || !strchr(text, '\n') || !run_is_live(id))
        return 0;
    if (project)
        *project = xstrdup(strchr(text, '\n') + 1);
    return (pid_t)strtol(text, NULL, 10);
}

Strings live_runs(void)
{
    AUTO_STRINGS Strings names = {0};
    Strings ids = {0};
    list_dir(AT_FDCWD, runtime_dir_name(), &names);
    FOR_EACH (name, &names)
        if (**name >= '0' && **name <= '9' && run_launcher(*name, NULL) > 0)
            strings_add(&ids, *name);
    return ids;
}

char *live_run_of(const char *project, const char *other_than)
{
    AUTO_STRINGS Strings ids = live_runs();
    for (size_t i = ids.count; i--;) {
        AUTO_FREE char *its = NULL;
        if (!(other_than && equal(ids.items[i], other_than)) && run_launcher(ids.items[i], &its) && equal(its, project))
            return xstrdup(ids.items[i]);
    }
    return NULL;
}
