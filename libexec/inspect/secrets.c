/* Finds PROJECT_SECRETS by a bounded scan, nearest the top first. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "formats/git_index.h"
#include "guard/snapshot.h"
#include "inspect.h"

enum {
    ENTRIES_MAX = 3000,
    DIRECTORIES_MAX = 150,
    SUBMODULES_MAX = 1000,
    KEY_FILE_BYTES = 64 * 1024,
    INDEX_MAX = 1024 * 1024 * 1024
};

typedef struct {
    Inspection *self;
    Strings queue, found;
    size_t entries_left;
} Scan;

/* The entry that makes a name secret. A user's exception does not lift an admin's entry. */
static const Entry *secret_entry(const Policy *policy, const char *name)
{
    const Entries *entries = policy_list(policy, KEY_PROJECT_SECRETS);
    const Entry *match = NULL;
    FOR_EACH (entry, entries)
        if (*entry->text != '!' && !(match && entry_is_admin(match)) && name_matches(entry->text, name))
            match = entry;
    FOR_EACH (entry, entries)
        if (match && *entry->text == '!' && entry->text[1] && (entry_is_admin(entry) || !entry_is_admin(match)) &&
            (entry->origin.layer != LAYER_SHIPPED || !equal(match->text, name)) && name_matches(entry->text + 1, name))
            return NULL;
    return match;
}

/* Public certificates have these endings too. A file that cannot be read now counts, as the jail could chmod it. */
static bool may_hold_key(const char *path)
{
    if (!ends_with(path, ".pem") && !ends_with(path, ".key"))
        return true;
    AUTO_CLOSE const int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    AUTO_FREE char *start = xmalloc(KEY_FILE_BYTES);
    const ssize_t got = fd < 0 ? -1 : read(fd, start, KEY_FILE_BYTES);
    return got < 0 || memmem(start, (size_t)got, "PRIVATE KEY", strlen("PRIVATE KEY"));
}

/* A jail could make .env a link to a system file or to .env.example, to get that masked in the next run. */
static bool is_harmless_target(const Inspection *self, const char *path, const struct stat *info)
{
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real || !path_within(real, self->top))
        return !real || info->st_uid != getuid();
    FOR_EACH (entry, policy_list(self->policy, KEY_PROJECT_SECRETS))
        if (*entry->text == '!' && name_matches(entry->text + 1, path_name(real)))
            return !secret_entry(self->policy, path_name(real));
    return false;
}

static void consider(Scan *scan, const char *path)
{
    const Entries *entries = policy_list(scan->self->policy, KEY_PROJECT_SECRETS);
    const Entry *entry = secret_entry(scan->self->policy, path_name(path));
    struct stat info;
    if (!entry || strings_have(&scan->found, path))
        return;
    /* If the jail has closed a directory on the way, the secret is taken to be still there. */
    if (stat(path, &info) < 0
            ? errno != EACCES
            : !S_ISREG(info.st_mode) || is_harmless_target(scan->self, path, &info) || !may_hold_key(path))
        return;
    strings_add(&scan->found, path);
    report(scan->self, FINDING_SECRET, path, "", (size_t)(entry - entries->items));
    report_tracking(scan->self, path);
}

static bool is_directory(DIR *dir, const struct dirent *entry)
{
    struct stat info;
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(dirfd(dir), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(info.st_mode);
}

static void scan_directory(Scan *scan, const char *path)
{
    AUTO_CLOSEDIR DIR *dir = open_dir_stream(open(path, OPEN_DIR));
    for (const struct dirent *entry; dir && scan->entries_left && (entry = next_entry(dir)); scan->entries_left--) {
        if (equal(entry->d_name, ".git")) {
            strings_add(&scan->self->nested, path);
        } else if (is_directory(dir, entry)) {
            if (!is_not_scanned(entry->d_name))
                strings_take(&scan->queue, path_join(path, entry->d_name));
        } else if (secret_entry(scan->self->policy, entry->d_name)) {
            AUTO_FREE char *candidate = path_join(path, entry->d_name);
            consider(scan, candidate);
        }
    }
}

typedef struct {
    Inspection *self;
    const char *top;
} Learning;

static bool note_tracked(const IndexEntry *entry, void *state)
{
    const Learning *learning = state;
    Inspection *self = learning->self;
    const bool is_submodule = entry->mode == GIT_LINK_MODE;
    if (!is_submodule && !(*path_name(entry->name) && secret_entry(self->policy, path_name(entry->name))))
        return true;
    AUTO_FREE char *path = path_join(learning->top, entry->name);
    if (is_submodule)
        strings_add(&self->input[INPUT_SUBMODULES], path);
    report(self, is_submodule ? FINDING_SUBMODULE : FINDING_FIRST_TRACKED,
           is_submodule ? path : path_relative(path, self->top), "", 0);
    return true;
}

/* A jail could `git add` a secret to get it shown. So an index is believed only if no jail has been able to write it.
 */
static bool learn_from_index(Inspection *self, const Repository *repository)
{
    if (!repository->top || within_any(repository->git_dir, &self->input[INPUT_WAS_WRITABLE]))
        return false;
    index_walk(repository->git_dir, repository->hash_size, INDEX_MAX, note_tracked, &(Learning){self, repository->top});
    return true;
}

static void learn_tracked(Inspection *self)
{
    const Strings *submodules = &self->input[INPUT_SUBMODULES];
    if (!learn_from_index(self, &self->repository))
        return;
    for (size_t i = 0; i < submodules->count && i < SUBMODULES_MAX; i++) {
        const Repository inner = repository_at(submodules->items[i], self->top);
        learn_from_index(self, &inner);
    }
}

/* These are checked whatever the bounds, so that a jail cannot bury a known secret under new files. */
static void consider_known(Scan *scan)
{
    const Inspection *self = scan->self;
    FOR_EACH (entry, policy_list(self->policy, KEY_PROJECT_SECRETS)) {
        AUTO_FREE char *path = path_join(self->policy->project, entry->text);
        if (*entry->text != '!' && !path_has_glob(entry->text))
            consider(scan, path);
    }
    FOR_EACH (path, &self->input[INPUT_KNOWN_SECRETS])
        if (path_beneath(*path, self->top))
            consider(scan, *path);
}

void scan_for_secrets(Inspection *self)
{
    Scan scan = {.self = self, .entries_left = ENTRIES_MAX};
    if (self->is_first_launch)
        learn_tracked(self);
    consider_known(&scan);
    strings_add(&scan.queue, self->policy->project);
    strings_add_once(&scan.queue, self->top);
    size_t done = 0;
    for (; done < scan.queue.count && done < DIRECTORIES_MAX && scan.entries_left; done++)
        scan_directory(&scan, scan.queue.items[done]);
    const size_t read_whole = scan.entries_left ? done : done - 1;
    for (size_t i = 0; i < scan.queue.count; i++)
        report(self, FINDING_SCANNED_DIR, scan.queue.items[i], "", i < read_whole);
    if (read_whole < scan.queue.count && policy_list(self->policy, KEY_PROJECT_SECRETS)->count &&
        (self->is_first_launch || !policy_bool(self->policy, KEY_SANDBOX_QUIET)))
        report_warning(self,
                       "the scan for PROJECT_SECRETS was cut short, as the project is large; hide deeper ones with "
                       "EXTRA_BLOCKED_PATHS");
}
