#include "apply.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LOOSE_OBJECTS_MAX = 100 };

void tell(const Repo *repo, const char *kind, const char *pattern, ...)
{
    Error message;
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(message.text, sizeof message.text, pattern, arguments);
    va_end(arguments);
    const size_t length = strlen(repo->name) - (ends_with(repo->name, "/.git") ? strlen("/.git") : 0);
    answer(kind);
    answer(equal(repo->name, ".git") ? message.text : format("in %.*s, %s", (int)length, repo->name, message.text));
}

const char *quoted(const char *name)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_./@%+=:-";
    return name[strspn(name, plain)] ? format("'%s'", replaced(name, "'", "'\\''")) : name;
}

const char *short_name(const char *ref)
{
    return quoted(ref + (starts_with(ref, "refs/heads/") ? strlen("refs/heads/")
                         : starts_with(ref, "refs/")     ? strlen("refs/")
                                                         : 0));
}

const char *change_to(const Repo *repo, const char *name)
{
    AUTO_FREE char *path = format("/%s%s", repo->name, name);
    return map_get(repo->changed, path);
}

bool has_file(const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

Strings missing_objects(const Buf *answers)
{
    AUTO_STRINGS Strings lines = split(answers->data, "\n");
    Strings missing = {0};
    FOR_EACH (line, &lines)
        if (ends_with(*line, " missing"))
            strings_take(&missing, xstrndup(*line, strcspn(*line, " ")));
    return missing;
}

/* Git claims to have the empty tree even where it is not stored, but fsck wants it stored. */
static Strings new_objects(const Repo *repo)
{
    AUTO_BUF Buf all = git_must(repo->drafted, WORDS("cat-file", "--batch-all-objects", "--batch-check=%(objectname)"));
    if (strstr(all.data, tree_of(repo->git, "")))
        git_must(repo->git, WORDS("hash-object", "-w", "-t", "tree", "/dev/null"));
    AUTO_BUF Buf known = git_must(with_input(repo->git, &all), WORDS("cat-file", "--batch-check"));
    return missing_objects(&known);
}

/* The objects are repacked, so git computes each one's name anew, and none replaces an object that the project has. */
static void bring_objects(const Repo *repo, const char *views)
{
    AUTO_STRINGS Strings objects = new_objects(repo);
    if (!objects.count)
        return;
    const char *list = format("%s\n", strings_join(&objects, "\n")), *path = path_join(views, "pack");
    AUTO_CLOSE const int names = memory_file(list, strlen(list));
    AUTO_CLOSE const int written = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    AUTO_CLOSE const int pack = written < 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (pack < 0)
        die_errno("cannot make %s", path);
    git_must_stream(repo->drafted, WORDS("pack-objects", "-q", "--stdout"), names, written);
    git_must_stream(repo->git,
                    objects.count < LOOSE_OBJECTS_MAX ? WORDS("unpack-objects", "-q") : WORDS("index-pack", "--stdin"),
                    pack, -1);
}

static void bring_repository(Repo *repo, const char *views)
{
    const char *common = path_join(project, repo->name);
    repo->base_view = path_join(views, "base");
    repo->draft_view = path_join(views, "draft");
    repo->own_view = path_join(views, "own");
    repo->git = (Git){.dir = common,
                      .objects = path_join(common, "objects"),
                      .shallow = has_file(repo->own_view, "shallow") ? path_join(repo->own_view, "shallow") : NULL};
    repo->drafted = in_view(repo->git, repo->draft_view);
    repo->drafted.objects = path_join(views, "objects");
    disable_filters(repo->git);
    open_view(repo->draft_view, common);
    bring_objects(repo, views);
    read_refs(repo);
    AUTO_STRINGS Strings checkouts = find_checkouts(repo);
    if (is_dir(repo->base_view))
        mend_stale_commits(repo);
    bring_other_refs(repo);
    FOR_EACH (dir, &checkouts)
        bring_checkout(repo, *dir);
    bring_stashes(repo);
    delete_refs(repo);
}

void apply_job(const Strings *arguments)
{
    const Strings input = read_input();
    Map changed = {0};
    for (size_t i = 0; i + 1 < input.count; i += 2)
        map_set(&changed, format("/%s", input.items[i + 1]), input.items[i]);
    for (size_t i = 1; i < arguments->count; i++)
        bring_repository(&(Repo){.id = arguments->items[0], .changed = &changed, .name = arguments->items[i]},
                         format("%s/%zu", work, i - 1));
}
