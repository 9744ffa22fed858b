/*
 * For --learn: tells the launcher of each path that the jail looks for. Only the jail's own view is consulted, and the
 * call always goes ahead, so the jail learns nothing that it could not see anyway.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "supervisor.h"

enum { LINKS_MAX = 40, SEEN_SLOTS = 1 << 16, OPENAT2 = 437, FACCESSAT2 = 439 };

/* OPENS has its flags in the next argument, and OPENS_HOW in the structure that the next argument points to. */
typedef enum { READS, WRITES, MAKES, REMOVES, OPENS, OPENS_HOW } Use;

typedef struct {
    int number;
    Use use;
    int path_at;
    bool has_dir; /* in the argument before the path */
} Lookup;

static const Lookup lookups[] = {
#ifdef SYS_open
    {SYS_open, OPENS, 0, false},      {SYS_creat, WRITES, 0, false},   {SYS_stat, READS, 0, false},
    {SYS_lstat, READS, 0, false},     {SYS_access, READS, 0, false},   {SYS_readlink, READS, 0, false},
    {SYS_mkdir, MAKES, 0, false},     {SYS_unlink, REMOVES, 0, false}, {SYS_rename, REMOVES, 0, false},
    {SYS_rename, WRITES, 1, false},
#endif
    {SYS_openat, OPENS, 1, true},     {OPENAT2, OPENS_HOW, 1, true},   {SYS_newfstatat, READS, 1, true},
    {SYS_statx, READS, 1, true},      {SYS_faccessat, READS, 1, true}, {FACCESSAT2, READS, 1, true},
    {SYS_readlinkat, READS, 1, true}, {SYS_chdir, READS, 0, false},    {SYS_execve, READS, 0, false},
    {SYS_execveat, READS, 1, true},   {SYS_mkdirat, MAKES, 1, true},   {SYS_unlinkat, REMOVES, 1, true},
    {SYS_renameat, REMOVES, 1, true}, {SYS_renameat, WRITES, 3, true}, {SYS_renameat2, REMOVES, 1, true},
    {SYS_renameat2, WRITES, 3, true},
};

static Use use_of(const Syscall *call, const Lookup *lookup)
{
    uint64_t flags = call->arguments[lookup->path_at + 1];
    if (lookup->use == OPENS_HOW && !caller_read(call, flags, &flags, sizeof flags))
        return READS;
    return lookup->use < OPENS ? lookup->use : flags & (O_ACCMODE | O_CREAT) ? WRITES : READS;
}

static char *whole_path(const Syscall *call, const Lookup *lookup)
{
    AUTO_FREE char *path = caller_text(call, call->arguments[lookup->path_at]);
    if (!path || !*path || *path == '/')
        return path && *path ? take_pointer(&path) : NULL;
    const int dir = lookup->has_dir ? (int)call->arguments[lookup->path_at - 1] : AT_FDCWD;
    AUTO_FREE char *link =
        dir == AT_FDCWD ? format("/proc/%d/cwd", call->thread) : format("/proc/%d/fd/%d", call->thread, dir);
    AUTO_FREE char *base = read_link(AT_FDCWD, link);
    return base && *base == '/' ? path_join(base, path) : NULL;
}

/* A collision only makes us tell a path twice. */
static bool is_new(const char *path, Use use)
{
    static _Atomic uint64_t seen[SEEN_SLOTS];
    const uint64_t hash = hash_text(HASH_START + use, path);
    return atomic_exchange(&seen[hash % SEEN_SLOTS], hash) != hash;
}

/* Takes the first name off `rest`. Goes to it, or if it is a link, puts its target in its place and returns true. */
static bool step(char **at, char **rest)
{
    const size_t length = strcspn(*rest, "/");
    AUTO_FREE char *name = xstrndup(*rest, length);
    AUTO_FREE char *joined = path_join(*at, name);
    AUTO_FREE char *next = equal(name, "..") ? path_parent(*at) : path_tidy(length ? joined : "/");
    AUTO_FREE char *target = read_link(AT_FDCWD, next);
    AUTO_FREE char *before = *rest;
    *rest = target ? format("%s%s", target, before + length) : xstrdup(before + length + strspn(before + length, "/"));
    AUTO_FREE char *left = target ? NULL : take_pointer(at);
    *at = target ? *at : take_pointer(&next);
    return target;
}

/* Unlike realpath, this follows a link whose target is not shown. The links in /proc would be our own, so they give
 * NULL. */
static char *without_links(const char *path)
{
    AUTO_FREE char *at = xstrdup("/");
    AUTO_FREE char *rest = xstrdup(path);
    for (int links = 0; *rest; links += step(&at, &rest))
        if (links > LINKS_MAX || strlen(at) + strlen(rest) >= PATH_MAX || equal(at, "/proc"))
            return NULL;
    return take_pointer(&at);
}

/* Making what exists, and removing what does not, would fail outside too. */
static void tell(const char *path, Use use)
{
    const bool is_there = access(path, F_OK) == 0;
    AUTO_FREE char *subject = use == REMOVES ? path_parent(path) : xstrdup(path);
    const int flags = (use == READS ? 0 : LOOKED_TO_WRITE) | (is_there ? LOOKED_AND_FOUND : 0);
    if (use != (is_there ? MAKES : REMOVES))
        (void)jail_send(JAIL_CONTROL_FD, JAIL_LOOKED, flags, subject, NULL, 0);
}

static void note(const Syscall *call, const Lookup *lookup)
{
    const Use use = use_of(call, lookup);
    AUTO_FREE char *path = whole_path(call, lookup);
    AUTO_FREE char *real = path && is_new(path, use) ? without_links(path) : NULL;
    if (real)
        tell(real, use);
}

bool note_lookups(const Syscall *call)
{
    bool is_lookup = false;
    for (size_t i = 0; i < COUNT(lookups); i++) {
        if (lookups[i].number == call->number) {
            is_lookup = true;
            note(call, &lookups[i]);
        }
    }
    return is_lookup;
}
