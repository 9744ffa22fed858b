/*
 * Prints a draft's changes as a patch. Git compares copies of both sides outside any repository, so it reads no
 * configuration that the jail wrote.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/trees.h"
#include "draft/git_state.h"
#include "patch.h"

static bool copy_side(int root, const char *path, const struct stat *info, const char *side)
{
    AUTO_FREE char *target = path_join(side, path);
    return (!S_ISREG(info->st_mode) && !S_ISLNK(info->st_mode)) || copy_out(root, path, target);
}

static bool copy_drafted(int tree, const Change *change, const char *side)
{
    AUTO_FREE char *target = path_join(side, change->path);
    if (!change->merged)
        return copy_side(tree, change->path, &change->drafted, side);
    return copy_out(AT_FDCWD, change->merged, target) &&
           chmod(target, (change->drafted.st_mode & S_IRWXU) | S_IRUSR) == 0;
}

static bool copy_sides(const Draft *draft, int real, const Changes *changes, const char *dir)
{
    AUTO_FREE char *before = path_join(dir, "a");
    AUTO_FREE char *after = path_join(dir, "b");
    AUTO_CLOSE const int tree = open(draft->tree, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool copied = make_dirs(before, S_IRWXU) && make_dirs(after, S_IRWXU);
    FOR_EACH (change, changes)
        copied = copied && (git_dir_length(change->path) || (copy_side(real, change->path, &change->real, before) &&
                                                             copy_drafted(tree, change, after)));
    return copied;
}

static bool run_git(const char *git, const char *dir, int output)
{
    AUTO_STRINGS Strings argv = {0};
    AUTO_STRINGS Strings env = {0};
    STRINGS_ADD(&argv, git, "diff", "--no-index", "--no-prefix", "--no-renames", "--no-ext-diff", "--no-textconv",
                "--binary", "a", "b");
    STRINGS_ADD(&env, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_DIR=/dev/null");
    const int fds[] = {-1, output, STDERR_FILENO};
    const pid_t pid =
        spawn(&(Spawn){.argv = argv.items, .env = env.items, .dir = dir, .fds = fds, .fd_count = COUNT(fds)});
    const int status = pid < 0 ? -1 : wait_for(pid);
    if (status < 0 || !WIFEXITED(status) || WEXITSTATUS(status) > 1)
        die("%s could not make the patch; --stat lists the changes without it", git);
    return true;
}

static void print_line(const char *line, bool coloured)
{
    static const struct {
        const char *start, *colour;
    } looks[] = {{"diff ", "1"}, {"+++ ", "1"}, {"--- ", "1"}, {"@@", "36"}, {"+", "32"}, {"-", "31"}, {"", "0"}};
    size_t look = 0;
    while (!starts_with(line, looks[look].start))
        look++;
    AUTO_FREE char *spaced = replaced(line, "\t", "        ");
    AUTO_FREE char *safe = escaped(spaced);
    AUTO_BUF Buf out = {0};
    if (coloured)
        buf_format(&out, "\033[%sm%s\033[m\n", looks[look].colour, safe);
    else
        buf_format(&out, "%s\n", safe);
    print_out(&out);
}

/* The jail wrote this text, so it is escaped for a terminal. A file or pipe gets the exact bytes instead. */
static void print_for_terminal(int patch)
{
    AUTO_BUF Buf text = {0};
    if (!read_back(patch, INT32_MAX, &text))
        die_errno("cannot show the patch; send it to a file instead");
    for (size_t at = 0; at < text.size; at++)
        if (!text.data[at])
            text.data[at] = '\1';
    AUTO_STRINGS Strings lines = split(text.data, "\n");
    FOR_EACH (line, &lines)
        print_line(*line, wants_colour(STDOUT_FILENO));
}

bool print_patch(const Draft *draft, int real, const Changes *changes, const char *git, Error *error)
{
    AUTO_FREE char *home = realpath(draft->dir, NULL);
    AUTO_FREE char *dir = format("%s/patch-%d", home ? home : draft->dir, getpid());
    AUTO_CLOSE const int shown = isatty(STDOUT_FILENO) ? memory_file("", 0) : -1;
    const bool made = copy_sides(draft, real, changes, dir) && run_git(git, dir, shown < 0 ? STDOUT_FILENO : shown);
    const int cause = made ? 0 : errno;
    (void)remove_tree(AT_FDCWD, dir);
    if (made && shown >= 0)
        print_for_terminal(shown);
    if (!made)
        fail(error, "cannot copy the changed files to %s: %s", dir, strerror(cause));
    errno = cause;
    return made;
}
