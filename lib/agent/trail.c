#include "agent/trail.h"

#include <errno.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"

enum { FIXED_NUMBERS = offsetof(Trail, files) / sizeof(uint64_t), REPEATS_MAX = 3 };

typedef union {
    Trail trail;
    uint64_t numbers[FIXED_NUMBERS + TRAIL_STARTS_MAX];
} TrailNumbers;

Trail trail_parse(const char *text)
{
    AUTO_STRINGS Strings words = split(text, ",");
    TrailNumbers read = {0};
    bool is_valid = words.count >= FIXED_NUMBERS && words.count <= COUNT(read.numbers);
    for (size_t i = 0; is_valid && i < words.count; i++)
        is_valid = parse_unsigned(words.items[i], UINT64_MAX, &read.numbers[i]);
    is_valid = is_valid && read.trail.file_count == words.count - FIXED_NUMBERS &&
               read.trail.added <= read.trail.argument_count;
    return is_valid ? read.trail : (Trail){0};
}

char *trail_text(const Trail *trail)
{
    const TrailNumbers written = {*trail};
    Buf text = {0};
    for (size_t i = 0; i < FIXED_NUMBERS + trail->file_count; i++)
        buf_format(&text, "%s%" PRIu64, i ? "," : "", written.numbers[i]);
    return buf_take(&text);
}

void trail_export(const Trail *trail)
{
    AUTO_FREE char *text = trail_text(trail);
    if (setenv(TRAIL_VARIABLE, text, 1) < 0)
        die_errno("cannot set " TRAIL_VARIABLE);
}

static uint64_t hash_words(char *const *words, size_t count)
{
    uint64_t hash = HASH_START;
    for (size_t i = 0; i < count; i++)
        hash = hash_bytes(hash, words[i], strlen(words[i]) + 1);
    return hash;
}

/* A job inherits the trail, and its jail has the same small process ids. */
static uint64_t this_process(void)
{
    const char *run = env_nonempty("SANDBOX_RUN_ID");
    return hash_text(HASH_START, run ? run : "") + (uint64_t)getpid();
}

static uint64_t hash_file(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    return hash_text(HASH_START, real ? real : path);
}

/* A shell also runs a script that has no "#!" line. */
static bool is_script(const char *path)
{
    static const char elf[] = {0x7f, 'E', 'L', 'F'};
    char start[sizeof elf] = {0};
    AUTO_CLOSE const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && read(fd, start, sizeof start) > 0 && memcmp(start, elf, sizeof elf) != 0;
}

void trail_set_command(Trail *trail, const Command *command)
{
    trail->is_returning = trail->is_unchanged = false;
    trail->name = hash_text(HASH_START, path_name(command->words.items[0]));
    trail->argument_count = command->words.count - 1;
    trail->arguments = hash_words(command->words.items + 1, trail->argument_count);
    trail->added = command->added;
}

void trail_add_file(Trail *trail, const char *path)
{
    if (trail->file_count < TRAIL_STARTS_MAX)
        trail->files[trail->file_count++] = hash_file(path);
    trail->is_script = is_script(path);
}

bool trail_is_for(const Trail *trail, const char *word)
{
    return trail->name == hash_text(HASH_START, path_name(word));
}

bool trail_is_of_this_process(const Trail *trail)
{
    return trail->process == this_process();
}

/* The index of the word that names the trail's program, also after a launcher such as env; else the count. */
static size_t find_name(const Trail *trail, const Strings *command)
{
    size_t at = 0;
    while (at < command->count && (!trail_is_for(trail, command->items[at]) || (at && strchr(command->items[at], '/'))))
        at++;
    return at;
}

/* Where the trail's arguments are in the command, from `first` on; else 0. None are only found at its end. */
static size_t find_arguments(const Trail *trail, const Strings *command, size_t first)
{
    for (size_t at = first; at <= command->count && trail->argument_count <= command->count - at; at++)
        if (hash_words(command->items + at, trail->argument_count) == trail->arguments &&
            (trail->argument_count || first == command->count))
            return at;
    return 0;
}

static void remove_words(Strings *words, size_t at, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(words->items[at + i]);
    memmove(words->items + at, words->items + at + count, (words->count - at - count + 1) * sizeof *words->items);
    words->count -= count;
}

static bool same_words(char *const *a, char *const *b, size_t count)
{
    return hash_words(a, count) == hash_words(b, count);
}

/*
 * A wrapper that ran outside has added its arguments already. The stub will add the profile's again.
 * Gives whether the arguments are then the same as before.
 */
static bool remove_repeats(const Trail *trail, Strings *command, size_t first, size_t at)
{
    remove_words(command, at, trail->added);
    const size_t given = trail->argument_count - trail->added, end = at + given;
    const size_t before = at - first, after = command->count - end;
    char *const *words = command->items;
    if (before + after > given || !same_words(words + first, words + at, before) ||
        !same_words(words + end - after, words + end, after))
        return false;
    remove_words(command, end, after);
    remove_words(command, first, before);
    return true;
}

/* Any one of the three signs also fits a real program that starts a jail of its own. */
bool trail_comes_back(Trail *trail, Strings *command)
{
    if (!trail->file_count || trail->is_returning || !command->count)
        return false;
    const size_t name = find_name(trail, command);
    const bool is_named = name < command->count, by_exec = trail_is_of_this_process(trail);
    const size_t arguments = find_arguments(trail, command, is_named ? name + 1 : 1);
    if (is_named + by_exec + (arguments != 0) < 2 || !(by_exec || trail->is_script))
        return false;
    trail->is_unchanged = is_named && arguments && remove_repeats(trail, command, name + 1, arguments);
    trail->is_returning = true;
    return true;
}

/* Our own stand-ins can be on PATH several times, and from another version. */
static bool is_candidate(const char *path)
{
    AUTO_FREE char *real = access(path, X_OK) == 0 && !is_dir(path) ? realpath(path, NULL) : NULL;
    return real && !ends_with(real, "/agent-sandbox/agent-stub") && !ends_with(real, "/agent-sandbox/always-jailed");
}

static Strings candidates(const char *word)
{
    const bool is_path = strchr(word, '/');
    Strings files = {0};
    if (is_path && is_candidate(word))
        strings_add(&files, word);
    AUTO_STRINGS Strings dirs = split(files.count || (is_path && !exists(word)) ? NULL : env_nonempty("PATH"), ":");
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *path = path_join(*dir, path_name(word));
        if (is_candidate(path))
            strings_add(&files, path);
    }
    return files;
}

static size_t times_tried(const Trail *trail, const char *path)
{
    const uint64_t file = trail->file_count ? hash_file(path) : 0;
    size_t times = 0;
    for (size_t i = 0; i < trail->file_count; i++)
        times += trail->files[i] == file;
    return times;
}

char *trail_untried(const Trail *trail, const char *word)
{
    AUTO_STRINGS Strings files = candidates(word);
    FOR_EACH (file, &files)
        if (!times_tried(trail, *file))
            return xstrdup(*file);
    return NULL;
}

/* With nothing else left, the last file may be the real program, which has started itself again. */
static char *last_again(const Trail *trail, const char *word)
{
    AUTO_STRINGS Strings files = candidates(word);
    if (!files.count)
        die_with(EXIT_NOT_FOUND, "%s: command not found in the jail; install it, or grant its directory with --ro",
                 word);
    const char *last = files.items[files.count - 1];
    FOR_EACH (file, &files)
        if (hash_file(*file) == trail->files[trail->file_count - 1])
            last = *file;
    if (times_tried(trail, last) >= REPEATS_MAX)
        die_with(EXIT_NOT_FOUND,
                 "%s only starts itself again, and the jail has no other %s. Put the real one on PATH after this "
                 "wrapper, or grant its directory with --ro",
                 last, path_name(word));
    return xstrdup(last);
}

char *trail_choose(Trail *trail, const char *word)
{
    if (!trail->is_returning || !trail_is_for(trail, word))
        *trail = (Trail){.starts = trail->starts};
    char *path = trail_untried(trail, word);
    path = path ? path : last_again(trail, word);
    if (trail->starts++ >= TRAIL_STARTS_MAX)
        die_with(
            EXIT_CANNOT_RUN,
            "%s was not started, because %d programs have started each other in a row. If it is a wrapper, have it "
            "name the real program by its full path",
            path, TRAIL_STARTS_MAX);
    trail_add_file(trail, path);
    return path;
}

void trail_exec(Trail *trail, const char *path, const Command *command)
{
    trail_set_command(trail, command);
    trail->process = this_process();
    trail_export(trail);
    execvp(path, command->words.items);
    die_with(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s", path, strerror(errno));
}
