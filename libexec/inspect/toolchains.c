/* FOLLOW_TOOLCHAINS: finds the installations behind the launching shell's search paths, to be shown read-only. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "pointers.h"
#include "pointers/width.h"

#define INSTALLED_DIRS "bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "include", "etc", "man", "condabin"

enum { LINKS_MAX = 500, FOLLOW_DEPTH = 3 };

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && !equal(*names, name))
        names++;
    return *names != NULL;
}

bool dir_has(const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    return exists(path);
}

bool is_too_wide(const Inspection *self, const char *dir)
{
    return is_wide_dir((Homes){self->home, self->policy->user.account_home}, dir);
}

static void show(Inspection *self, const char *path)
{
    AUTO_FREE char *real = resolve_real(&self->paths, path);
    if (!real || is_too_wide(self, real) || (equal(real, path) && within_any(real, &self->shown)))
        return;
    report(self, self->holder ? FINDING_POINTED : FINDING_TOOLCHAIN, path, self->holder ? self->holder : "", 0);
    strings_add(&self->shown, real);
}

bool show_known(Inspection *self, const char *real)
{
    FOR_EACH (line, &self->known) {
        AUTO_STRINGS Strings paths = split(*line, "\t");
        if (!path_within(real, paths.items[0]))
            continue;
        FOR_EACH (path, &paths)
            show(self, *path);
        return true;
    }
    return false;
}

/* It has a package manager's marker file, or only the usual directories. A lab's data with a bin in it does not count.
 */
bool is_installation(const char *dir)
{
    static const char *const marks[] = {"conda-meta", "pyvenv.cfg", "Cellar",           ".spack",
                                        "easybuild",  "pkg/tool",   "lib/node_modules", "lib/jvm.cfg"};
    static const char *const usual[] = {INSTALLED_DIRS, "doc", "docs", "info", "modulefiles", NULL};
    for (size_t i = 0; i < COUNT(marks); i++)
        if (dir_has(dir, marks[i]))
            return true;
    AUTO_CLOSEDIR DIR *stream = opendir(dir);
    for (const struct dirent *entry; stream && (entry = next_entry(stream));)
        if (!is_one_of(entry->d_name, usual) && !starts_with(entry->d_name, "LICENSE") &&
            !starts_with(entry->d_name, "README"))
            return false;
    return stream != NULL;
}

/* The part of a path up to and including the first of these names, or NULL. */
static char *up_to(const char *path, const char *const *names)
{
    AUTO_FREE char *ended = format("%s/", path);
    for (; *names; names++) {
        AUTO_FREE char *part = format("/%s/", *names);
        const char *at = strstr(ended, part);
        if (at)
            return xstrndup(ended, (size_t)(at - ended) + strlen(part) - 1);
    }
    return NULL;
}

static void show_prefix(Inspection *self, const char *prefix)
{
    static const char *const parts[] = {"bin", "lib", "lib64", "libexec", "include", "share"};
    if (is_too_wide(self, prefix))
        return;
    if (!within_any(prefix, &self->shown) && is_installation(prefix))
        show(self, prefix);
    for (size_t i = 0; i < COUNT(parts); i++) {
        AUTO_FREE char *part = path_join(prefix, parts[i]);
        /* A "share" beside a script directory is as likely to hold data. */
        if (!equal(parts[i], "share") || (dir_has(prefix, "lib") && dir_has(prefix, "include")) || dir_has(part, "man"))
            show(self, part);
    }
}

void show_installation(Inspection *self, const char *dir)
{
    static const char *const trees[] = {"node_modules", "apps", "software", "easybuild", "spack", NULL};
    if (show_known(self, dir))
        return;
    const bool in_home = path_within(dir, self->home);
    AUTO_FREE char *tree = up_to(dir, in_home ? (const char *const[]){"node_modules", NULL} : trees);
    AUTO_FREE char *parent = path_parent(dir);
    AUTO_FREE char *environments = up_to(dir, (const char *const[]){"envs", NULL});
    AUTO_FREE char *conda = environments ? path_parent(environments) : NULL;
    if (tree || (conda && dir_has(conda, "conda-meta")))
        show(self, tree ? tree : conda);
    if (is_one_of(path_name(dir), (const char *const[]){INSTALLED_DIRS, NULL}))
        show_prefix(self, parent);
}

static void follow_dir(Inspection *self, const char *dir, int depth);

/* A planted link is followed only to a listed installation, or within the tainted directory that holds it. */
static void follow_planted(Inspection *self, const Resolved *found)
{
    const Strings *tainted = &self->paths.tainted;
    const char *link = planted_link(&self->paths, found);
    if (show_known(self, found->path))
        return;
    FOR_EACH (dir, tainted)
        if (path_beneath(link, *dir) && path_beneath(found->path, *dir) && !path_within(self->policy->project, *dir) &&
            !path_within(link, self->policy->project))
            show(self, found->path);
}

/* The path is also reported as written, so that the view copies each link on the way, and refuses a planted one. */
void follow_program(Inspection *self, const char *path, int depth)
{
    AUTO_RESOLVED Resolved found = resolve(&self->paths, path);
    if (found.problem || !S_ISREG(found.info.st_mode))
        return;
    if (planted_link(&self->paths, &found)) {
        follow_planted(self, &found);
        return;
    }
    AUTO_FREE char *dir = path_parent(found.path);
    if (!within_any(found.path, &self->shown)) {
        show_installation(self, dir);
        if (equal(path_name(dir), "bin"))
            follow_dir(self, dir, depth + 1);
    }
    if (found.links.count > 1 || !within_any(path, &self->shown) || !within_any(found.path, &self->shown))
        show(self, path);
}

/* pipx, uv and npm leave links in a bin directory, and a virtualenv's python is one. */
static void follow_dir(Inspection *self, const char *dir, int depth)
{
    AUTO_FREE char *prefix = path_parent(dir);
    AUTO_CLOSEDIR DIR *stream =
        depth < FOLLOW_DEPTH && !dir_has(prefix, "conda-meta") && !dir_has(prefix, "Cellar") ? opendir(dir) : NULL;
    size_t left = LINKS_MAX;
    for (const struct dirent *entry; stream && left && (entry = next_entry(stream));) {
        if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
            continue;
        AUTO_FREE char *path = path_join(dir, entry->d_name);
        follow_program(self, path, depth);
        left--;
    }
}

void follow_entry(Inspection *self, const char *variable, const char *entry)
{
    AUTO_RESOLVED Resolved found = resolve(&self->paths, entry);
    if (*entry != '/' || found.problem || planted_link(&self->paths, &found) ||
        path_within(found.path, self->policy->project))
        return;
    if (!S_ISDIR(found.info.st_mode)) {
        follow_program(self, entry, 0);
        return;
    }
    const bool is_system = path_within(found.path, "/usr") && !path_within(found.path, "/usr/local");
    if (!is_system && !is_too_wide(self, found.path))
        show_installation(self, found.path);
    show(self, entry);
    AUTO_FREE char *programs = equal(variable, "PATH") ? xstrdup(found.path) : path_join(found.path, "bin");
    if (!is_system && !is_too_wide(self, found.path))
        follow_dir(self, programs, 0);
}

/* A module's software is not on any search path until it is loaded, so the modulefiles' neighbours are shown. */
static void follow_modules(Inspection *self, const char *entry)
{
    AUTO_FREE char *real =
        *entry == '/' && path_taint(&self->paths, entry) != TAINTED ? resolve_real(&self->paths, entry) : NULL;
    AUTO_FREE char *modules = real ? up_to(real, (const char *const[]){"modulefiles", "modules", "lmod", NULL}) : NULL;
    AUTO_FREE char *site = modules ? path_parent(modules) : NULL;
    if (!site || is_too_wide(self, site))
        return;
    show(self, modules);
    for (const char *const *name = (const char *const[]){"software", "apps", "packages", NULL}; *name; name++) {
        AUTO_FREE char *neighbour = path_join(site, *name);
        show(self, neighbour);
    }
}

static Strings known_installations(const Inspection *self)
{
    AUTO_FREE char *text = shipped_text("profiles/toolchains.list");
    AUTO_FREE char *tabbed = replaced(text, " ", "\t");
    AUTO_STRINGS Strings lines = split(tabbed, "\n");
    Strings known = {0};
    FOR_EACH (line, &lines)
        if (**line != '#')
            strings_take(&known, replaced(*line, "~", self->home));
    return known;
}

void follow_toolchains(Inspection *self)
{
    FOR_EACH (entry, policy_list(self->policy, KEY_READONLY_MOUNTS))
        strings_add(&self->shown, entry->text);
    if (!policy_bool(self->policy, KEY_FOLLOW_TOOLCHAINS))
        return;
    self->known = known_installations(self);
    const Strings *env = &self->input[INPUT_SEARCH_PATHS];
    FOR_EACH (assignment, env) {
        AUTO_FREE char *variable = env_name(*assignment);
        AUTO_STRINGS Strings entries = split(env_get(env, variable), ":");
        FOR_EACH (entry, &entries) {
            follow_entry(self, variable, *entry);
            if (equal(variable, "MODULEPATH"))
                follow_modules(self, *entry);
        }
    }
    const char *virtual_env = env_get(env, "VIRTUAL_ENV");
    AUTO_FREE char *python =
        virtual_env ? path_join(virtual_env, "bin/python") : path_join(self->policy->project, ".venv/bin/python");
    if (*python == '/')
        follow_program(self, python, 0);
    FOR_EACH (program, &self->input[INPUT_PROGRAM])
        follow_program(self, *program, 0);
}
