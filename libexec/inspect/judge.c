/* Decides whether a file is a project secret: by its identity, or else by its name. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "scan.h"

/* Each secret costs a mount, and a jail could make any number of them. */
enum { KEY_FILE_BYTES = 64 * 1024, SECRETS_MAX = 3000, SLOW_MS = 1000 };

static int by_inode(const void *left, const void *right)
{
    const uint64_t a = ((const KnownSecret *)left)->id.inode, b = ((const KnownSecret *)right)->id.inode;
    return (a > b) - (a < b);
}

Scan scan_begin(const Policy *policy, const char *top, ScanRequest request)
{
    if (request.known.count)
        qsort(request.known.items, request.known.count, sizeof(KnownSecret), by_inode);
    return (Scan){policy, top, top, file_id_at(top, S_IFDIR), request, .slow_at = now_ms() + SLOW_MS};
}

bool is_known_inode(const Scan *scan, uint64_t inode)
{
    const KnownSecrets *known = &scan->request.known;
    return known->count &&
           bsearch(&(KnownSecret){.id.inode = inode}, known->items, known->count, sizeof(KnownSecret), by_inode);
}

/* A user's exception does not lift an admin's entry. */
const Entry *secret_entry(const Policy *policy, const char *name)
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
bool may_hold_key(const char *path)
{
    if (!ends_with(path, ".pem") && !ends_with(path, ".key"))
        return true;
    AUTO_CLOSE const int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    AUTO_FREE char *start = xmalloc(KEY_FILE_BYTES);
    const ssize_t got = fd < 0 ? -1 : read(fd, start, KEY_FILE_BYTES);
    return got < 0 || memmem(start, (size_t)got, "PRIVATE KEY", strlen("PRIVATE KEY"));
}

/* A jail could make .env a link to a system file or to .env.example, to get that masked in the next run. */
static bool is_harmless_target(const Scan *scan, const char *path, const struct stat *info)
{
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real || !path_within(real, scan->top))
        return !real || info->st_uid != getuid();
    FOR_EACH (entry, policy_list(scan->policy, KEY_PROJECT_SECRETS))
        if (*entry->text == '!' && name_matches(entry->text + 1, path_name(real)))
            return !secret_entry(scan->policy, path_name(real));
    return false;
}

static FoundSecret *found_at(const Scan *scan, const char *path)
{
    FOR_EACH (secret, &scan->report.found)
        if (equal(secret->file.path, path))
            return secret;
    return NULL;
}

/* The name at `origin` decides, so that a jail gains nothing by renaming .env to .env.example. */
static void add(Scan *scan, const char *path, const char *origin, FileId id, bool is_dir)
{
    const Entry *first = secret_entry(scan->policy, path_name(origin));
    const Entry *now = secret_entry(scan->policy, path_name(path));
    const Entry *entry = now && entry_is_admin(now) ? now : first;
    const bool is_ours = path_beneath(path, scan->top);
    char *real = id.inode ? NULL : realpath(path, NULL);
    const FoundSecret secret = {.file = {xstrdup(path), xstrdup(origin), scan->request.is_draft ? (FileId){0} : id,
                                         is_ours ? scan->top : scan->tree,
                                         is_ours ? scan->top_id : file_id_at(scan->tree, S_IFDIR)},
                                .real = real ? real : xstrdup(path),
                                .entry = (uint32_t)(entry - policy_list(scan->policy, KEY_PROJECT_SECRETS)->items),
                                .is_admins = entry_is_admin(entry),
                                .is_dir = is_dir};
    FoundSecret *earlier = found_at(scan, path);
    if (earlier)
        *earlier = secret;
    else if (scan->report.found.count < SECRETS_MAX)
        PUSH(&scan->report.found, secret);
    else
        die("more than %d files in %s match PROJECT_SECRETS, such as %s; except their names with "
            "PROJECT_SECRETS += !NAME",
            SECRETS_MAX, scan->top, path);
}

void add_as(Scan *scan, const char *path, const char *origin, mode_t type)
{
    const FileId id = file_id_at(path, type);
    if (id.inode)
        add(scan, path, origin, id, type == S_IFDIR);
}

static const KnownSecret *known_as(const Scan *scan, FileId id)
{
    FOR_EACH (known, &scan->request.known)
        if (same_id(known->id, id) && secret_entry(scan->policy, path_name(known->origin)))
            return known;
    return NULL;
}

/* If the jail has closed a directory on the way, the secret is taken to be still there. */
static bool is_secret_by_name(const Scan *scan, const char *path)
{
    struct stat info;
    if (!path_beneath(path, scan->top) || !secret_entry(scan->policy, path_name(path)))
        return false;
    if (stat(path, &info) < 0)
        return errno == EACCES;
    return S_ISREG(info.st_mode) && !is_harmless_target(scan, path, &info) && may_hold_key(path);
}

void judge_file(Scan *scan, const char *path, bool by_name)
{
    if (found_at(scan, path))
        return;
    const FileId id = file_id_at(path, S_IFREG);
    const KnownSecret *known = known_as(scan, id);
    if (known || (by_name && is_secret_by_name(scan, path)))
        add(scan, path, known ? known->origin : path, id, false);
}
