/* The ignored job answers with those paths of its input that git ignores. WORK/rules has the .gitignore files. */
#include "base/trees.h"
#include "jailed_git.h"

/* Puts the rules where the project is in a scratch work tree. The rules above the project count too. */
static const char *lay_out_rules(const char *top, const char *prefix)
{
    const char *place = path_tidy(path_join(top, prefix)), *rules = path_join(work, "rules");
    make_directory(rules);
    make_directory(path_parent(place));
    if (!copy_loosely(AT_FDCWD, rules, AT_FDCWD, place))
        die_errno("cannot copy %s", rules);
    for (const char *copy = place, *real = project; !equal(copy, top);) {
        AUTO_BUF Buf text = {0};
        copy = path_parent(copy);
        real = path_parent(real);
        if (read_file(AT_FDCWD, path_join(real, ".gitignore"), SIZE_MAX / 2, &text))
            write_file(path_join(copy, ".gitignore"), &text);
    }
    return place;
}

/* A file that git tracks is not ignored, whatever the rules say. */
static Map tracked_files(void)
{
    AUTO_BUF Buf out = git_must((Git){0}, WORDS("ls-files", "-z"));
    AUTO_STRINGS Strings names = strings_from(&out);
    Map tracked = {0};
    FOR_EACH (name, &names)
        map_set(&tracked, format("./%s", *name), "tracked");
    return tracked;
}

void ignored_job(const Strings *arguments)
{
    (void)arguments;
    const Strings paths = read_input();
    const char *found = git_text((Git){0}, WORDS("rev-parse", "--absolute-git-dir"));
    Git git = {.dir = *found ? found : path_join(work, "empty"), .work_tree = path_tidy(path_join(work, "top"))};
    if (!*found)
        git_must((Git){.cwd = work}, WORDS("init", "-q", "--bare", "--template=", git.dir));
    git.cwd = lay_out_rules(git.work_tree, git_text((Git){0}, WORDS("rev-parse", "--show-prefix")));
    AUTO_BUF Buf questions = {0}, out = {0};
    buf_add_strings(&questions, &paths);
    /* Status 1 means that nothing is ignored. */
    if (git_status(with_input(git, &questions),
                   WORDS("-c", "core.bare=false", "check-ignore", "--no-index", "-z", "--stdin"), &out) > 1)
        die("git check-ignore failed");
    const Strings ignored = strings_from(&out);
    const Map tracked = *found && ignored.count ? tracked_files() : (Map){0};
    FOR_EACH (path, &ignored)
        if (!*map_get(&tracked, *path))
            answer(*path);
}
