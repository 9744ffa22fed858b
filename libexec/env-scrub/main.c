#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"

static const char usage[] =
    "Usage: env-scrub [OPTION...] -- PROGRAM [ARG...]\n"
    "Removes secrets from the environment, then runs PROGRAM, which must be given as a path.\n"
    "  --unset NAME      remove a variable\n"
    "  --block PATTERN   remove those that match; a final /i ignores case\n"
    "  --set NAME=VALUE  set one afterwards\n"
    "  --input FD        start from the NUL-separated variables there, not our own\n"
    "  --args FD         read more options from there, NUL-separated, out of other users' sight\n"
    "  --save FD         write the result there, and give PROGRAM an empty environment\n";

enum { INPUT_MAX = 256 * 1024 * 1024 };

typedef struct {
    Strings env, patterns, assignments;
    void *names; /* a tree, as there may be thousands */
    int save_fd;
} Scrub;

static int descriptor(const char *text)
{
    uint64_t fd;
    if (!parse_unsigned(text, INT_MAX, &fd))
        die("env-scrub: '%s' is not a descriptor; see --help", text);
    return (int)fd;
}

static Strings read_list(const char *number)
{
    AUTO_CLOSE const int fd = descriptor(number);
    AUTO_BUF Buf bytes = {0};
    if (!read_all(fd, INPUT_MAX, &bytes))
        die_errno("env-scrub: cannot read descriptor %d", fd);
    return strings_from(&bytes);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Returns the words after "--". */
static char *const *parse(Scrub *scrub, char *const *words)
{
    for (; words && *words && !equal(*words, "--"); words += 2) {
        const char *option = words[0], *value = words[1];
        if (value && equal(option, "--unset")) {
            if (!tsearch(value, &scrub->names, by_name))
                die("out of memory");
        } else if (value && (equal(option, "--block") || equal(option, "--set"))) {
            strings_add(equal(option, "--set") ? &scrub->assignments : &scrub->patterns, value);
        } else if (value && equal(option, "--input")) {
            scrub->env = read_list(value);
        } else if (value && equal(option, "--args")) {
            parse(scrub, read_list(value).items);
        } else if (value && equal(option, "--save")) {
            scrub->save_fd = descriptor(value);
        } else {
            die("env-scrub: %s is unknown or lacks its value; see --help", option);
        }
    }
    return words && *words ? words + 1 : NULL;
}

static bool is_removed(const Scrub *scrub, const char *assignment)
{
    AUTO_FREE char *name = env_name(assignment);
    FOR_EACH (pattern, &scrub->patterns)
        if (env_pattern_matches(*pattern, name))
            return true;
    return tfind(name, &scrub->names, by_name) != NULL;
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    Scrub scrub = {.env = env_current(), .save_fd = -1};
    char *const *command = parse(&scrub, argv + 1);
    if (!command || !*command)
        die("env-scrub: name a program after --; see --help");
    AUTO_STRINGS Strings clean = {0};
    FOR_EACH (assignment, &scrub.env)
        if (!is_removed(&scrub, *assignment))
            strings_add(&clean, *assignment);
    FOR_EACH (assignment, &scrub.assignments)
        env_put(&clean, *assignment);

    /* The back end runs outside the jail, where even LD_LIBRARY_PATH could load something that a jail wrote. */
    AUTO_BUF Buf saved = {0};
    buf_add_strings(&saved, &clean);
    if (scrub.save_fd >= 0 && !write_all(scrub.save_fd, saved.data, saved.size))
        die_errno("env-scrub: cannot save the environment");
    execve(command[0], command, scrub.save_fd < 0 && clean.count ? clean.items : (char *const[]){NULL});
    die_errno("cannot run %s", command[0]);
}
