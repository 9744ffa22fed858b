/* Root's pointers: links that lead out of the system's directories, and the site's start-up files. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/glob.h"
#include "base/path.h"
#include "pointers.h"

enum { ENTRIES_MAX = 100000 };

typedef struct {
    const Inspection *self;
    Strings roots;
    Strings found;
    size_t entries;
} Search;

/* Goes by the link's text, because looking at its target could wake an automounter or wait for a file server. */
static bool leads_out(const Search *search, const char *dir, const char *target)
{
    AUTO_FREE char *base = xstrdup(dir);
    for (; starts_with(target, "../"); target += strlen("../"))
        *(strrchr(base, '/') ? strrchr(base, '/') : base) = '\0';
    AUTO_FREE char *path = *target == '/' ? xstrdup(target) : format("%s/%s", base, target);
    return !within_any(path, &search->roots) && !path_within(path, "/dev") && !path_within(path, "/proc");
}

static void search_dir(Search *search, const char *dir, long depth)
{
    AUTO_CLOSEDIR DIR *stream = open_dir_stream(open(dir, OPEN_DIR));

    for (const struct dirent *entry; stream && search->entries++ < ENTRIES_MAX && (entry = next_entry(stream));) {
        const bool is_unknown = entry->d_type == DT_UNKNOWN;
        AUTO_FREE char *path =
            entry->d_type == DT_REG || strchr(entry->d_name, '\n') ? NULL : path_join(dir, entry->d_name);
        AUTO_FREE char *target = path && (entry->d_type == DT_LNK || is_unknown) ? read_link(AT_FDCWD, path) : NULL;
        if (target && leads_out(search, dir, target))
            strings_add(&search->found, path);
        else if (path && !target && depth > 1 && (entry->d_type == DT_DIR || is_unknown))
            search_dir(search, path, depth - 1);
    }
}

/* Reading every start-up file at each launch would be slow, and few name a file outside the system's directories. */
static bool may_source_elsewhere(const Search *search, const char *path)
{
    AUTO_FREE char *text = read_unplanted(&search->self->paths, path);
    AUTO_STRINGS Strings words =
        split(text && (strstr(text, "source ") || strstr(text, ". ")) ? text : NULL, " \t\n\"'=;");
    FOR_EACH (word, &words)
        if (**word == '/' && strchr(*word + 1, '/') && leads_out(search, "", *word) &&
            !within_any(*word, pointers_listed("system-private")))
            return true;
    return false;
}

static void search_start_up_files(Search *search)
{
    const Strings *patterns = pointers_listed("system-shell");
    FOR_EACH (pattern, patterns) {
        AUTO_STRINGS Strings paths = expand_glob(*pattern);
        FOR_EACH (path, &paths)
            if (!strchr(*path, '\n') && may_source_elsewhere(search, *path))
                strings_take(&search->found, format(".%s", *path));
    }
}

/* READONLY_MOUNTS, less a launch's own --ro directories, so that each of those does not start a new search. */
static Strings system_roots(const Inspection *self)
{
    Strings roots = {0};
    FOR_EACH (entry, policy_list(self->policy, KEY_READONLY_MOUNTS))
        if (equal(entry->text, "/lib*"))
            STRINGS_ADD(&roots, "/lib", "/lib32", "/lib64");
        else if (entry->origin.layer != LAYER_OPTION || !strchr(entry->text + 1, '/'))
            strings_add(&roots, entry->text);
    return roots;
}

/* Gives the links' paths, and the start-up files' after a dot. */
static Strings search_system(Inspection *self, Strings *witnesses)
{
    Search search = {self, system_roots(self), {0}, 0};
    const Strings *places = pointers_listed("system-links");
    strings_add_all(witnesses, pointers_listed("system-witness")->items);
    FOR_EACH (place, places)
        if (within_any(strchr(*place, '/'), &search.roots))
            search_dir(&search, strchr(*place, '/'), strtol(*place, NULL, 10));
    if (within_any("/etc", &search.roots))
        search_start_up_files(&search);
    strings_free(&search.roots);
    return search.found;
}

/* /opt and /usr/local often have links to people's data too, so a directory behind those must look like software. */
static void follow_link(Inspection *self, const char *link)
{
    const PathRecord *own = path_ask(&self->paths, PATH_INFO, link);
    AUTO_RESOLVED Resolved found = resolve(&self->paths, link);
    const bool is_software = !S_ISDIR(found.info.st_mode) || path_within(link, "/etc") ||
                             path_within(found.path, "/var") || starts_with(link, "/usr/share/") ||
                             starts_with(link, "/usr/lib") || dir_has(found.path, "bin") || dir_has(found.path, "lib");
    if (is_software && !pointers_list_has("system-skipped", link))
        follow(self, (Pointer){TO_SYSTEM, own->info.st_uid == getuid() && getuid() ? BY_USER : BY_ROOT, link, NULL, 0},
               link);
}

void follow_system_links(Inspection *self)
{
    AUTO_STRINGS Strings roots = system_roots(self);
    AUTO_FREE char *key = strings_join(&roots, "\n");
    AUTO_STRINGS Strings found = cached_scan(self, "system", key, search_system);
    FOR_EACH (path, &found)
        if (**path == '/')
            follow_link(self, *path);
        else
            read_by_author(self, (Pointer){TO_SHELL_FILE, BY_ROOT, *path + 1, NULL, 0}, WATCH_LINES, read_shell);
}
