/* pnpm and uv fill a project with hard links to the user's cache, which a jail could then change through the project.
 */
#include <fcntl.h>

#include "base/files.h"
#include "base/path.h"
#include "survey/steps.h"

/* A tool links all its files or none, so a few matches at each level tell. */
enum { MATCHES_MAX = 3, ENTRIES_MAX = 200 };

static bool has_linked_match(int parent, const char *name, char *const *rest)
{
    struct stat info;
    if (!*rest)
        return fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(info.st_mode) && info.st_nlink > 1;
    AUTO_CLOSE int fd = openat(parent, name, OPEN_DIR);
    if (fd < 0 || !path_has_glob(*rest))
        return fd >= 0 && has_linked_match(fd, *rest, rest + 1);
    AUTO_CLOSEDIR DIR *dir = open_dir_stream(take_fd(&fd));
    int matches = 0, entries = 0;
    for (const struct dirent *entry;
         dir && matches < MATCHES_MAX && entries++ < ENTRIES_MAX && (entry = next_entry(dir));)
        if (name_matches(*rest, entry->d_name) && ++matches && has_linked_match(dirfd(dir), entry->d_name, rest + 1))
            return true;
    return false;
}

void find_hard_links(Survey *survey, const Policy *policy)
{
    if (policy_choice(policy, KEY_PROJECT_ACCESS) != PROJECT_WRITE)
        return;
    FOR_EACH (entry, policy_list(policy, KEY_TOOL_HARD_LINKS)) {
        AUTO_STRINGS Strings parts = split(entry->text, "/");
        if (parts.count && has_linked_match(AT_FDCWD, policy->project, parts.items))
            PUSH(&survey->tools.hard_linked, (Entry){path_join(policy->project, parts.items[0]), entry->origin});
    }
}
