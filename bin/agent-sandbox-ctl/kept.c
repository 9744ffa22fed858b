/* The verb kept: lists and removes what jails have installed or cached for a project. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/path.h"
#include "base/trees.h"
#include "choose.h"
#include "records.h"
#include "state/kept.h"
#include "state/live.h"
#include "state/places.h"
#include "survey/survey.h"

#define USAGE "kept [--all], or kept remove TOOL|PATH|all..."

enum { SEARCH_DEPTH = 16 };

/* A lasting directory. */
typedef struct {
    const char *path;   /* where the jail sees it */
    const char *source; /* where it is on the host */
    const char *tool;   /* NULL for a private cache, or if no profile names it any more */
} Store;
typedef LIST(Store) Stores;

static Strings names_in(const char *dir)
{
    Strings names = {0};
    if (!list_dir(AT_FDCWD, dir, &names) && errno != ENOENT)
        die_errno("cannot read %s", dir);
    return names;
}

static Store kept_store(const Policy *policy, const char *cache_dir, const char *source)
{
    FOR_EACH (entry, policy_list(policy, KEY_TOOL_KEPT)) {
        AUTO_FREE char *dir = kept_dir(cache_dir, policy->user.home, entry->text);
        if (equal(dir, source))
            return (Store){entry->text, source, tool_of_entry(entry)};
    }
    AUTO_FREE char *path = replaced(path_name(source), "+", "/");
    return (Store){path_from(policy->user.home, path), source, NULL};
}

static Stores stores_in(const Policy *policy, const char *cache_dir)
{
    AUTO_FREE char *kept = path_join(cache_dir, KEPT_DIRS);
    AUTO_FREE char *tools = path_join(cache_dir, KEPT_TOOLS);
    const Strings caches = names_in(cache_dir), dirs = names_in(kept), tool_names = names_in(tools);
    Stores stores = {0};
    FOR_EACH (name, &caches) {
        char *source = path_join(cache_dir, *name);
        AUTO_FREE char *path = replaced(*name, "%", "/");
        if (is_dir(source) && !equal(source, kept) && !equal(source, tools))
            PUSH(&stores, (Store){path_from(policy->user.home, path), source, NULL});
    }
    FOR_EACH (name, &dirs)
        PUSH(&stores, kept_store(policy, cache_dir, path_join(kept, *name)));
    FOR_EACH (name, &tool_names)
        PUSH(&stores, (Store){path_join(JAIL_TOOLS_DIR, *name), path_join(tools, *name), *name});
    return stores;
}

/* A directory that has only our own empty mount points is not worth listing. */
static bool has_content(int parent, const char *name, int depth)
{
    struct stat info;
    if (fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    if (!S_ISDIR(info.st_mode))
        return !depth || (S_ISREG(info.st_mode) && info.st_size > 0);
    AUTO_CLOSEDIR DIR *dir = depth < SEARCH_DEPTH ? open_dir_stream(openat(parent, name, OPEN_DIR)) : NULL;
    for (const struct dirent *entry; dir && (entry = next_entry(dir));)
        if (has_content(dirfd(dir), entry->d_name, depth + 1))
            return true;
    return !dir;
}

static void add_store(Buf *out, const char *project, const Store *store, bool as_json)
{
    const int64_t bytes = (int64_t)tree_size(AT_FDCWD, store->source);
    if (as_json) {
        json_open(out, NULL, '{');
        json_text(out, "project", project);
        json_text(out, "tool", store->tool);
        json_text(out, "path", store->path);
        json_text(out, "stored_in", store->source);
        json_number(out, "bytes", bytes);
        json_close(out, '}');
        return;
    }
    AUTO_FREE char *size = size_text(bytes);
    AUTO_FREE char *path = escaped(store->path);
    AUTO_FREE char *tool = escaped(store->tool ? store->tool : "cache");
    buf_format(out, "  %-12s %10s  %s\n", tool, size, path);
}

static void add_project(Buf *out, const Policy *policy, const char *project, const char *cache_dir, bool as_json)
{
    const Stores stores = stores_in(policy, cache_dir);
    AUTO_FREE char *title = format("%s, stored in %s", project, cache_dir);
    AUTO_FREE char *safe = escaped(title);
    bool needs_title = !as_json;
    FOR_EACH (store, &stores) {
        if (!has_content(AT_FDCWD, store->source, 0))
            continue;
        if (needs_title)
            buf_format(out, "%s\n", safe);
        needs_title = false;
        add_store(out, project, store, as_json);
    }
}

static void list(const Policy *policy, const char *cache_dir, bool all, bool as_json)
{
    AUTO_FREE char *parent = path_parent(cache_dir);
    AUTO_STRINGS Strings names = all ? names_in(parent) : (Strings){0};
    AUTO_BUF Buf out = {0};
    buf_text(&out, as_json ? "[" : "");
    if (!all)
        add_project(&out, policy, policy->project, cache_dir, as_json);
    FOR_EACH (name, &names) {
        AUTO_FREE char *dir = path_join(parent, *name);
        AUTO_FREE char *file = path_join(dir, KEPT_PROJECT_FILE);
        AUTO_FREE char *project = read_text(AT_FDCWD, file);
        add_project(&out, policy, project ? project : *name, dir, as_json);
    }
    buf_text(&out, as_json    ? "]\n"
                   : out.size ? ""
                   : all      ? "No project keeps anything.\n"
                              : "This project keeps nothing.\n");
    print_out(&out);
}

/* A jail wrote the store, so no link in it is followed. Returns whether there was anything. */
static bool remove_within(const Store *store, const char *path)
{
    AUTO_FREE char *top = path_parent(store->source);
    AUTO_FREE char *joined = path_join(store->source, path_relative(path, store->path));
    AUTO_FREE char *target = path_tidy(joined);
    AUTO_FREE char *parent = path_parent(target);
    AUTO_CLOSE const int base = open(top, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE const int dir =
        equal(parent, top) ? dup(base) : open_no_links(base, path_relative(parent, top), O_PATH | O_DIRECTORY, 0);
    if (dir < 0 || ends_with(target, "/.."))
        return false;
    const bool had_content = has_content(dir, path_name(target), 0);
    if (!remove_tree(dir, path_name(target)))
        die_errno("cannot remove %s", target);
    if (had_content)
        say("removed the project's %s", path);
    return had_content;
}

static bool remove_path(const Stores *stores, const char *path)
{
    bool found = false;
    FOR_EACH (store, stores)
        if (path_beneath(path, store->source))
            found |= remove_within(&(Store){store->source, store->source, NULL}, path);
        else if (path_within(path, store->path) || path_within(store->path, path))
            found |= remove_within(store, path_within(path, store->path) ? path : store->path);
    return found;
}

static bool remove_tool(const Policy *policy, const Stores *stores, const char *name)
{
    AUTO_FREE char *own = path_join(JAIL_TOOLS_DIR, name);
    bool found = remove_path(stores, own);
    FOR_EACH (entry, policy_list(policy, KEY_TOOL_KEPT)) {
        AUTO_FREE char *tool = tool_of_entry(entry);
        found |= equal(tool, name) && remove_path(stores, entry->text);
    }
    return found;
}

static bool remove_named(const Policy *policy, const char *cache_dir, const char *name)
{
    const Stores stores = stores_in(policy, cache_dir);
    AUTO_FREE char *path = equal(name, "all") ? xstrdup("/") : strchr(name, '/') ? policy_expand(policy, name) : NULL;
    if (path && *path != '/')
        die("give %s as the jail sees it, starting with ~ or /; see agent-sandbox-ctl kept", name);
    if (path ? remove_path(&stores, path) : remove_tool(policy, &stores, name))
        return true;
    warn("this project keeps nothing for '%s'; see agent-sandbox-ctl kept", name);
    return equal(name, "all");
}

int verb_kept(int argc, char **argv)
{
    const bool all = take_flag(&argc, argv, "--all");
    Strings operands;
    Options options = verb_options(argc, argv, SIZE_MAX, &operands, USAGE);
    if (operands.count && (all || operands.count == 1 || !equal(operands.items[0], "remove")))
        die("usage: agent-sandbox-ctl " USAGE);
    const Policy *policy = survey_tool_paths(policy_anywhere(&options));
    AUTO_FREE char *cache_dir = project_cache_dir(policy_text(policy, KEY_CACHE_DIR), policy->project);
    if (!operands.count) {
        list(policy, cache_dir, all, options.json);
        return 0;
    }
    AUTO_FREE char *running = live_run_of(policy->project, NULL);
    if (running)
        die_with(1, "the jail %s may be using these files; end it first, or run: agent-sandbox-ctl stop", running);
    AUTO_STRINGS Strings elsewhere = sessions_elsewhere(policy->project);
    if (elsewhere.count)
        die_with(1, "the jail %s may be using these files; end it first", elsewhere.items[0]);
    bool found = true;
    for (size_t i = 1; i < operands.count; i++)
        found &= remove_named(policy, cache_dir, operands.items[i]);
    return !found;
}
