/* Makes one git command leave the masks alone: tracked ones count as unchanged, and untracked ones as ignored. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "formats/git_repository.h"
#include "jail/git_settings.h"
#include "plan/sandbox_info.h"
#include "state/places.h"
#include "stub.h"

/* A work tree's masks. The names are relative to `top`, except in `tracked`. */
typedef struct {
    const char *top;
    bool keeps_read_only; /* for this command, untracked read-only files count as masks too */
    Strings masks;
    Strings tracked;   /* the paths of the index's entries at or beneath them */
    Strings unignored; /* those that git would add */
    Strings submodules;
} Tree;

/* The outermost repository on the way from `top` to the mask, or else the mask. */
static char *name_in_index(const char *top, const char *mask)
{
    for (const char *slash = mask + strlen(top); (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *dir = xstrndup(mask, (size_t)(slash - mask));
        AUTO_FREE char *dot_git = path_join(dir, ".git");
        if (exists(dot_git))
            return xstrdup(path_relative(dir, top));
    }
    return xstrdup(path_relative(mask, top));
}

static void sort_entry(Tree *tree, const Strings *nested, char tag, const char *name)
{
    AUTO_FREE char *path = path_join(tree->top, name);
    if (tag == 'H' && strings_have(nested, name))
        strings_add(&tree->submodules, name);
    else if (tag == '?' && (tree->keeps_read_only ? is_read_only(path) : is_masked(path)))
        strings_add(&tree->unignored, name);
    else if (tag != '?' && tag != 'M' && is_masked(path))
        strings_add(&tree->tracked, path);
}

/* These would stop half way at an untracked file that they cannot remove. */
static bool removes_untracked(const Call *call)
{
    return equal(call->command, "stash") || equal(call->command, "clean");
}

static Strings left_alone(const Call *call, const char *top)
{
    return removes_untracked(call) ? read_only_beneath(top) : masks_beneath(top);
}

static Tree read_tree(const Call *call, const char *top)
{
    Tree tree = {.top = top, .keeps_read_only = removes_untracked(call)};
    AUTO_STRINGS Strings masks = left_alone(call, top), nested = {0}, words = {0};
    AUTO_BUF Buf out = {0};
    STRINGS_ADD(&words, "--no-literal-pathspecs", "-c", "core.fsmonitor=", "ls-files", "-tcoz", "--exclude-standard",
                "--full-name", "--");
    FOR_EACH (mask, &masks) {
        AUTO_FREE char *name = name_in_index(top, *mask);
        strings_add_once(equal(name, path_relative(*mask, top)) ? &tree.masks : &nested, name);
        strings_take(&words, format(":(top,literal)%s", name));
    }
    AUTO_STRINGS Strings entries = ask_git(call, &words, NULL, &out) ? strings_from(&out) : (Strings){0};
    FOR_EACH (entry, &entries)
        if (strlen(*entry) > 2)
            sort_entry(&tree, &nested, **entry, *entry + 2);
    return tree;
}

static Call call_in(const char *top)
{
    Call call = {.command = "", .dir = top};
    STRINGS_ADD(&call.options, "-C", top, "--git-dir=.git", "--work-tree=.");
    return call;
}

static void mark_tracked(const Call *call, const Tree *tree)
{
    if (tree->tracked.count)
        mark_unchanged(call, tree->top, &tree->tracked);
}

/* Git runs itself in each submodule, without the stub. A hook's GIT_INDEX_FILE is not a submodule's index. */
static void visit_submodules(const Tree *tree, Strings *to_ignore)
{
    FOR_EACH (name, env_nonempty("GIT_INDEX_FILE") ? &(Strings){0} : &tree->submodules) {
        const Call call = call_in(path_join(tree->top, *name));
        const Tree inner = read_tree(&call, call.dir);
        mark_tracked(&call, &inner);
        strings_add_all(to_ignore, inner.unignored.items);
        visit_submodules(&inner, to_ignore);
    }
}

static char *users_ignore_file(const Call *call)
{
    char *chosen = git_line(call, WORDS("config", "--path", "core.excludesFile"));
    const char *config = env_nonempty("XDG_CONFIG_HOME"), *home = env_nonempty("HOME");
    if (chosen || config)
        return chosen ? chosen : path_join(config, "git/ignore");
    return path_join(home ? home : "/", ".config/git/ignore");
}

/* Git has room for one such file, so ours holds the user's too. It stays open for as long as git runs. */
static void ignore(const Call *call, const char *top, const Strings *names)
{
    if (!names->count)
        return;
    AUTO_FREE char *chosen = users_ignore_file(call);
    AUTO_FREE char *users = path_from(top, chosen);
    AUTO_BUF Buf text = {0};
    (void)read_file(AT_FDCWD, users, SIZE_MAX / 2, &text);
    FOR_EACH (name, names) {
        AUTO_FREE char *pattern = git_pattern(*name);
        buf_format(&text, "\n/%s", pattern);
    }
    const int file = memory_file(text.data, text.size);
    if (!set_inheritable(file, true))
        die_errno("cannot pass git the list of hidden files");
    configure("core.excludesFile", format("/proc/%d/fd/%d", getpid(), file));
}

/* Pathspecs that exclude cannot be given with these. */
static bool takes_pathspecs(const Call *call, Valued valued)
{
    return !strings_have(&call->options, "--literal-pathspecs") && !env_nonempty("GIT_LITERAL_PATHSPECS") &&
           !has_option(call, valued, '\0', "--pathspec-from-file");
}

static void exclude(Call *call, Valued valued, const Strings *names)
{
    if (!names->count || !takes_pathspecs(call, valued) || lacks_value(call, valued))
        return;
    if (end_of_options(call) == call->arguments.count)
        strings_add(&call->arguments, "--");
    if (operands(call, valued).count == equal(call->command, "stash"))
        strings_add(&call->arguments, ":/");
    FOR_EACH (name, names)
        strings_take(&call->arguments, format(":(top,literal,exclude)%s", *name));
}

static void insert_argument(Call *call, size_t at, const char *word)
{
    strings_add(&call->arguments, word);
    char **words = call->arguments.items, *added = words[call->arguments.count - 1];
    memmove(words + at + 1, words + at, (call->arguments.count - 1 - at) * sizeof *words);
    words[at] = added;
}

/* A "!" line in .gitignore outranks our file, so git is asked again what it would add. */
static Strings still_unignored(const Call *call, const Tree *tree)
{
    return tree->unignored.count ? read_tree(call, tree->top).unignored : (Strings){0};
}

static void tell_if_named(const Call *call, const Tree *tree, const Strings *names)
{
    FOR_EACH (name, names) {
        AUTO_FREE char *whole = path_from(call->dir, *name);
        AUTO_FREE char *path = realpath(whole, NULL);
        if (path && path_beneath(path, tree->top) && is_masked(path))
            warn("%s is hidden in this jail, so git leaves it out. To add it, run git outside", *name);
    }
}

static void adjust_add(Call *call, const Tree *tree)
{
    const Valued valued = {"", "--chmod --pathspec-from-file"};
    const Strings named = operands(call, valued);
    tell_if_named(call, tree, &named);
    if (!named.count && !has_option(call, valued, 'A', "--all"))
        return;
    const Strings names = has_option(call, valued, 'f', "--force") ? tree->masks : still_unignored(call, tree);
    exclude(call, valued, &names);
}

/* Given paths, commit looks at the files themselves, and would find those in a masked directory deleted. */
static void adjust_commit(Call *call, const Tree *tree)
{
    const Valued valued = {"mFCct", "--message --file --reuse-message --reedit-message --template --author --date "
                                    "--fixup --squash --cleanup --trailer --pathspec-from-file"};
    if (tree->tracked.count && operands(call, valued).count)
        exclude(call, valued, &tree->masks);
}

/* When git 2.39 compares a commit with the work tree, it now and then takes a monitor's unchanged file for deleted. */
static void adjust_diff(Call *call, const Tree *tree)
{
    if (tree->tracked.count)
        assume_unchanged(call, &tree->tracked);
}

/* Only `stash push` takes pathspecs, so the other ways to write it become that. */
static bool make_push(Call *call, Valued valued)
{
    const char *verb = call->arguments.count ? call->arguments.items[0] : "";
    if (*verb == '-')
        insert_argument(call, 0, "push");
    if (!equal(verb, "save"))
        return *verb == '-' || equal(verb, "push");
    const Strings message = operands(call, valued);
    Strings push = {0};
    strings_add(&push, "push");
    for (size_t i = 1; i < end_of_options(call); i++)
        if (!strings_have(&message, call->arguments.items[i]))
            strings_add(&push, call->arguments.items[i]);
    if (message.count > 1)
        STRINGS_ADD(&push, "-m", strings_join(&(Strings){message.items + 1, message.count - 1}, " "));
    call->arguments = push;
    return true;
}

static void adjust_stash(Call *call, const Tree *tree)
{
    const Valued valued = {"m", "--message --pathspec-from-file"};
    const Strings names = has_option(call, valued, 'a', "--all")                 ? tree->masks
                          : has_option(call, valued, 'u', "--include-untracked") ? still_unignored(call, tree)
                                                                                 : (Strings){0};
    if (names.count && make_push(call, valued))
        exclude(call, valued, &names);
}

/* Outermost first. */
static Strings ignored_parents(const Call *call, const Tree *tree)
{
    AUTO_STRINGS Strings parents = {0};
    AUTO_BUF Buf questions = {0}, answers = {0};
    FOR_EACH (name, &tree->masks)
        for (const char *slash = *name; (slash = strchr(slash + 1, '/'));)
            strings_add_once(&parents, format("%s/%.*s", tree->top, (int)(slash - *name), *name));
    buf_add_strings(&questions, &parents);
    return parents.count && ask_git(call, WORDS("check-ignore", "--no-index", "-z", "--stdin"), &questions, &answers)
               ? strings_from(&answers)
               : (Strings){0};
}

/*
 * Patterns on the command line outrank every file, and hold with -x too. -X removes what is ignored, so for that the
 * masks are not, and in place of an ignored directory around one, its entries are.
 */
static void adjust_clean(Call *call, const Tree *tree)
{
    const bool only_ignored = has_option(call, (Valued){"e", "--exclude"}, 'X', "");
    AUTO_STRINGS Strings parents = only_ignored ? ignored_parents(call, tree) : (Strings){0};
    size_t at = 0;
    FOR_EACH (dir, &parents) {
        AUTO_FREE char *pattern = git_pattern(path_relative(*dir, tree->top));
        insert_argument(call, at++, format("--exclude=!/%s", pattern));
        insert_argument(call, at++, format("--exclude=/%s/*", pattern));
    }
    FOR_EACH (name, &tree->masks)
        insert_argument(call, at++, format("--exclude=%s/%s", only_ignored ? "!" : "", git_pattern(*name)));
}

/* The commits that HEAD has been at since the jail started. Each line of the log is "COMMIT HEAD@{SECONDS}". */
static Strings visited_commits(const Call *call)
{
    AUTO_FREE char *info = jail_file(SANDBOX_INFO_NAME);
    AUTO_BUF Buf log = {0};
    Strings commits = {0};
    struct stat start;
    if (stat(info, &start) < 0 ||
        !ask_git(call, WORDS("log", "-g", "-1000", "--date=unix", "--format=%H %gd", "HEAD", "--"), NULL, &log))
        return commits;
    AUTO_STRINGS Strings lines = split(log.data, "\n");
    FOR_EACH (line, &lines) {
        AUTO_STRINGS Strings words = split(*line, " {}");
        uint64_t seconds;
        if (words.count != 3 || !parse_unsigned(words.items[2], INT64_MAX, &seconds))
            continue;
        strings_add(&commits, words.items[0]);
        if ((time_t)seconds < start.st_ctime)
            break;
    }
    return commits;
}

static bool is_in_any(const Call *call, const Strings *commits, const char *name)
{
    AUTO_BUF Buf questions = {0}, answers = {0};
    FOR_EACH (commit, commits)
        buf_format(&questions, "%s:%s\n", *commit, name);
    if (!commits->count || !ask_git(call, WORDS("cat-file", "--batch-check=%(objecttype)"), &questions, &answers))
        return false;
    AUTO_STRINGS Strings types = split(answers.data, "\n");
    return strings_have(&types, "blob");
}

/*
 * A checkout overwrites ignored files without asking, and a later reset outside would finish the job. So for these
 * commands a mask counts as ignored only if a checkout in this jail has left it behind, being unable to remove it.
 */
static Strings names_to_ignore(const Call *call, const Tree *tree)
{
    if (equal(call->command, "stash"))
        return tree->masks;
    if (!strings_have(WORDS("checkout", "switch", "merge", "pull", "rebase", "cherry-pick", "revert", "bisect", "am"),
                      call->command))
        return tree->unignored;
    Strings names = {0};
    AUTO_STRINGS Strings commits = tree->unignored.count ? visited_commits(call) : (Strings){0};
    FOR_EACH (name, &tree->unignored)
        if (is_in_any(call, &commits, *name))
            strings_add(&names, *name);
    return names;
}

static char *find_top(const Call *call)
{
    AUTO_FREE char *dir = realpath(call->dir, NULL);
    bool is_chosen = env_nonempty("GIT_WORK_TREE") || env_nonempty("GIT_DIR");
    FOR_EACH (option, &call->options)
        is_chosen |= starts_with(*option, "--work-tree") || starts_with(*option, "--git-dir");
    return is_chosen ? git_line(call, WORDS("rev-parse", "--show-toplevel")) : dir ? work_tree_around(dir) : NULL;
}

void hide_masks(Call *call)
{
    static const struct {
        const char *command;
        void (*adjust)(Call *call, const Tree *tree);
    } adjusters[] = {{"add", adjust_add},    {"stage", adjust_add},       {"commit", adjust_commit},
                     {"diff", adjust_diff},  {"diff-index", adjust_diff}, {"stash", adjust_stash},
                     {"clean", adjust_clean}};
    const char *top = find_top(call);
    if (!top || !left_alone(call, top).count)
        return;
    const Tree tree = read_tree(call, top);
    Strings to_ignore = {0};
    strings_add_all(&to_ignore, names_to_ignore(call, &tree).items);
    /* Git would warn of each directory that firejail has made unreadable. */
    FOR_EACH (name, &tree.masks)
        if (is_dir(path_join(top, *name)) && access(path_join(top, *name), R_OK) < 0)
            strings_add(&to_ignore, *name);
    if (!check_checkout(call, top, &tree.tracked))
        mark_tracked(call, &tree);
    visit_submodules(&tree, &to_ignore);
    ignore(call, top, &to_ignore);
    for (size_t i = 0; i < COUNT(adjusters); i++)
        if (equal(call->command, adjusters[i].command))
            adjusters[i].adjust(call, &tree);
}
