/* Finds PROJECT_SECRETS by a bounded scan, nearest the top first. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/thread.h"
#include "formats/git_index.h"
#include "paths/map.h"
#include "plan/git.h"
#include "plan/parts.h"

enum {
    ENTRIES_MAX = 3000,
    DIRECTORIES_MAX = 150,
    SUBMODULES_MAX = 1000,
    KEY_FILE_BYTES = 64 * 1024,
    INDEX_MAX = 1024 * 1024 * 1024
};

/* The listing thread reads the policy, and writes only from `queue` on. */
typedef struct Scan {
    Plan *plan;
    const Policy *policy;
    const char *top;
    Strings found;
    pthread_t thread;
    bool has_thread;
    Strings queue, candidates, repositories;
    size_t entries_left, done;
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

/* Certificates share these endings. One that the user cannot read just now may be readable by the time it matters. */
static bool may_hold_key(const char *path)
{
    if (!ends_with(path, ".pem") && !ends_with(path, ".key"))
        return true;
    AUTO_CLOSE const int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    AUTO_FREE char *start = xmalloc(KEY_FILE_BYTES);
    const ssize_t got = fd < 0 ? -1 : read(fd, start, KEY_FILE_BYTES);
    return got < 0 || memmem(start, (size_t)got, "PRIVATE KEY", strlen("PRIVATE KEY"));
}

/* A link is the jail's to make, and must not take a system file or an example away from the next run. */
static bool is_harmless_target(const Scan *scan, const char *path, const struct stat *info)
{
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real || !path_within(real, scan->top))
        return !real || info->st_uid != getuid();
    FOR_EACH (entry, policy_list(scan->plan->policy, KEY_PROJECT_SECRETS))
        if (*entry->text == '!' && name_matches(entry->text + 1, path_name(real)))
            return !secret_entry(scan->plan->policy, path_name(real));
    return false;
}

/* Git would commit an empty mask as the file's new content, so a tracked file gets one that cannot be read. */
static const char *mask_for(Plan *plan, const char *path)
{
    AUTO_RESOLVED Resolved place = resolve(path);
    if (repository_tracks(&plan->repository, place.path) != TRACKED)
        return NULL;
    plan_warn(
        plan,
        "git tracks %s, which PROJECT_SECRETS hides, so git cannot add it; if it is no secret, grant it with --rw",
        place.path);
    return path_join(plan->shared_dir, "closed");
}

static void add_mask(Scan *scan, const char *path, const Entry *entry)
{
    strings_add(&scan->found, path);
    view_add(&scan->plan->view, (Rule){.kind = RULE_SECRET,
                                       .path = path,
                                       .origin = entry->origin,
                                       .why = "PROJECT_SECRETS",
                                       .source = mask_for(scan->plan, path),
                                       .binding = entry_is_admin(entry),
                                       .promise = entry_is_admin(entry) ? PROMISE_NONE : PROMISE_PROJECT_SECRETS});
}

static void consider(Scan *scan, const char *path)
{
    const Plan *plan = scan->plan;
    const Entry *entry = secret_entry(plan->policy, path_name(path));
    struct stat info;
    if (!entry || strings_have(&scan->found, path) ||
        (strings_have(&plan->memory.tracked, path_relative(path, scan->top)) && !entry_is_admin(entry)))
        return;
    /* Behind a directory that the jail has closed, it is taken to be still there. */
    if (stat(path, &info) < 0 ? errno == EACCES
                              : S_ISREG(info.st_mode) && !is_harmless_target(scan, path, &info) && may_hold_key(path))
        add_mask(scan, path, entry);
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
            strings_add(&scan->repositories, path);
        } else if (is_directory(dir, entry)) {
            if (!is_not_scanned(entry->d_name))
                strings_take(&scan->queue, path_join(path, entry->d_name));
        } else if (secret_entry(scan->policy, entry->d_name)) {
            strings_take(&scan->candidates, path_join(path, entry->d_name));
        }
    }
}

typedef struct {
    Plan *plan;
    const char *top;
} Learning;

static bool note_tracked(const IndexEntry *entry, void *state)
{
    const Learning *learning = state;
    Plan *plan = learning->plan;
    const bool is_submodule = entry->mode == GIT_LINK_MODE;
    if (!is_submodule && !(*path_name(entry->name) && secret_entry(plan->policy, path_name(entry->name))))
        return true;
    AUTO_FREE char *path = path_join(learning->top, entry->name);
    strings_add(is_submodule ? &plan->memory.repositories : &plan->memory.tracked,
                is_submodule ? path : path_relative(path, plan->repository.top));
    return true;
}

/* The index is believed only while no jail has been able to write it; after that, what was learnt then is passed on. */
static void learn_tracked(Plan *plan)
{
    const Repository *repository = &plan->repository;
    AUTO_STRINGS Strings earlier = writable_recall();
    if (!within_any(repository->git_dir, &earlier)) {
        index_walk(repository->git_dir, repository->hash_size, INDEX_MAX, note_tracked,
                   &(Learning){plan, repository->top});
        for (size_t i = 0; i < plan->memory.repositories.count && i < SUBMODULES_MAX; i++) {
            const Repository inner = repository_at(plan->memory.repositories.items[i], repository->top);
            if (inner.top && !within_any(inner.git_dir, &earlier))
                index_walk(inner.git_dir, inner.hash_size, INDEX_MAX, note_tracked, &(Learning){plan, inner.top});
        }
        return;
    }
    AUTO_FREE char *main_top = path_parent(repository->common_dir);
    plan->memory.tracked = project_recall(main_top).tracked;
}

/* These are found whatever the bounds. */
static void consider_known(Scan *scan)
{
    const Plan *plan = scan->plan;
    FOR_EACH (entry, policy_list(plan->policy, KEY_PROJECT_SECRETS)) {
        AUTO_FREE char *path = path_join(plan->policy->project, entry->text);
        if (*entry->text != '!' && !path_has_glob(entry->text))
            consider(scan, path);
    }
    FOR_EACH (path, &plan->memory.secrets)
        if (path_beneath(*path, scan->top))
            consider(scan, *path);
}

static void *list_project(void *argument)
{
    Scan *scan = argument;
    for (; scan->done < scan->queue.count && scan->done < DIRECTORIES_MAX && scan->entries_left; scan->done++)
        scan_directory(scan, scan->queue.items[scan->done]);
    return NULL;
}

void plan_begin_scan(Plan *plan)
{
    Scan *scan = plan->scan = xmalloc(sizeof *scan);
    *scan = (Scan){.plan = plan,
                   .policy = plan->policy,
                   .top = plan->repository.top ? plan->repository.top : plan->policy->project,
                   .entries_left = ENTRIES_MAX};
    strings_add(&scan->queue, plan->policy->project);
    strings_add_once(&scan->queue, scan->top);
    scan->has_thread = thread_start(&scan->thread, list_project, scan);
}

void plan_project_secrets(Plan *plan)
{
    Scan *scan = plan->scan;
    if (!plan->memory.known && plan->repository.top)
        learn_tracked(plan);
    consider_known(scan);
    if (!scan->has_thread)
        list_project(scan);
    else if ((errno = pthread_join(scan->thread, NULL)) != 0)
        die_errno("cannot finish the scan for PROJECT_SECRETS");
    FOR_EACH (path, &scan->candidates)
        consider(scan, *path);
    plan->nested_repositories = scan->repositories;
    const bool cut_short = scan->done < scan->queue.count || !scan->entries_left;
    if (cut_short && policy_list(plan->policy, KEY_PROJECT_SECRETS)->count &&
        !(plan->memory.known && policy_bool(plan->policy, KEY_SANDBOX_QUIET)))
        plan_warn(plan, "the scan for PROJECT_SECRETS was cut short, as the project is large; hide deeper ones with "
                        "EXTRA_BLOCKED_PATHS");
    plan->known_dirs = scan->queue;
    plan->listed_dirs = scan->entries_left ? scan->done : scan->done - 1;
    plan->memory.secrets = scan->found;
}
