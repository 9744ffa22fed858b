#include "state/prune.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "policy/policy.h"
#include "state/find.h"
#include "state/live.h"
#include "state/looked.h"
#include "state/places.h"
#include "state/run_changes.h"

enum { DAY = 24 * 60 * 60, TOTAL_MAX = 1024 * 1024 * 1024 };

size_t logs_prune(uint64_t days)
{
    AUTO_STRINGS Strings ids = run_ids();
    size_t removed = 0;
    off_t total = 0;
    for (size_t i = ids.count; i--;) {
        AUTO_FREE char *dir = run_state_dir(ids.items[i]);
        AUTO_FREE char *log = run_log_path(ids.items[i]);
        struct stat info;
        if (lstat(log, &info) == 0) {
            total += info.st_size;
            if ((total <= TOTAL_MAX && (time(NULL) - info.st_mtime) / DAY < (time_t)days) || run_is_live(ids.items[i]))
                continue;
            AUTO_FREE char *changes = path_join(dir, RUN_CHANGES_NAME);
            AUTO_FREE char *looked = path_join(dir, LOOKED_NAME);
            (void)unlink(changes);
            (void)unlink(looked);
            removed += unlink(log) == 0;
            (void)rmdir(dir);
        }
    }
    return removed;
}

void logs_prune_if_due(uint64_t days)
{
    AUTO_FREE char *state = user_state_dir();
    AUTO_FREE char *stamp = path_join(state, "pruned");
    struct stat info;
    if ((lstat(stamp, &info) < 0 || time(NULL) - info.st_mtime > DAY) &&
        replace_file(AT_FDCWD, stamp, "", 0, S_IRUSR | S_IWUSR))
        logs_prune(days);
}
