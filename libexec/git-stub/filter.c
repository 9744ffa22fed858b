/*
 * The clean filter for files that have a mask's name. It is the last defence, and also holds for a git that was not
 * started through the stub: git reads a mask as what the index has, and cannot add one that the index lacks.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "stub.h"

enum { COMMAND_LINE_MAX = 16 * 1024 * 1024 };

/* A checkout uses the filter only to compare, and would stop half way if it failed. */
static bool is_being_stored(void)
{
    AUTO_FREE char *path = format("/proc/%d/cmdline", getppid());
    AUTO_BUF Buf line = {0};
    if (!read_file(AT_FDCWD, path, COMMAND_LINE_MAX, &line) || !line.size)
        return true;
    AUTO_STRINGS Strings words = strings_from(&line);
    return !equal(path_name(words.items[0]), "git") ||
           strings_have(WORDS("add", "stage", "commit", "update-index"), call_parse(words.items + 1).command);
}

/* After `git add -N` the index has an empty file that no commit has. */
static bool read_tracked(const char *name, Buf *content)
{
    AUTO_FREE char *staged = format(":0:%s", name);
    AUTO_FREE char *committed = format("HEAD:%s", name);
    return ask_git(&(Call){0}, WORDS("-c", "core.fsmonitor=", "cat-file", "blob", staged), NULL, content) &&
           (content->size || ask_git(&(Call){0}, WORDS("cat-file", "-e", committed), NULL, NULL));
}

int clean_filter(const char *name)
{
    AUTO_FREE char *path = absolute_path(name);
    AUTO_BUF Buf content = {0};
    char first;
    const ssize_t got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, &first, 1));
    if (got < 0)
        die_errno("cannot read %s from git", name);
    if (got > 0)
        return write_all(STDOUT_FILENO, &first, 1) && copy_bytes(STDIN_FILENO, STDOUT_FILENO) ? 0 : EXIT_FAILURE;
    if (is_masked(path) && !read_tracked(name, &content) && is_being_stored())
        die_with(EXIT_FAILURE, "%s is hidden in this jail, so git cannot add it. Leave it out, or add it outside",
                 name);
    print_out(&content);
    return 0;
}
