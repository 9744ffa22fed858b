#include "ignored.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "base/trees.h"

enum { PLACES_SHOWN = 5 };

/* Gives whether `root` has an entry of that name, even one that only marks a deletion. */
static bool copy_rules(int root, const char *path, const char *to)
{
    AUTO_CLOSE const int file = root < 0 ? -1 : open_no_links(root, path, O_PATH, 0);
    struct stat info;
    if (file >= 0 && fstat(file, &info) == 0 && S_ISREG(info.st_mode))
        (void)copy_out(root, path, to);
    return file >= 0;
}

/* Copies the .gitignore of each directory above `path`, except those that are above `before` too. */
static void export_rules(const IgnoreRules *rules, const char *path, const char *before, const char *work)
{
    for (const char *name = path; name && *name; name = strchr(name, '/') ? strchr(name, '/') + 1 : NULL) {
        const int length = (int)(name - path);
        if (before && strncmp(path, before, (size_t)length) == 0 && before[length])
            continue;
        AUTO_FREE char *file = format("%.*s.gitignore", length, path);
        AUTO_FREE char *to = format("%s/rules/%s", work, file);
        if (!copy_rules(rules->drafted, file, to))
            (void)copy_rules(rules->real, file, to);
    }
}

/* Git tells a directory by looking, so it is made. The prefix keeps git from taking a leading colon for a pattern. */
static void add_path(const char *path, const char *work, Buf *input)
{
    const bool is_directory = ends_with(path, "/");
    AUTO_FREE char *word = format("./%.*s", (int)strlen(path) - is_directory, path);
    AUTO_FREE char *dir = format("%s/rules/%s", work, path);
    if (is_directory)
        (void)make_dirs(dir, S_IRWXU);
    buf_add_string(input, word);
}

static char *path_of(const char *answer, const char *work)
{
    AUTO_FREE char *dir = format("%s/rules/%s", work, answer);
    return format("%s%s", answer + strlen("./"), is_dir(dir) ? "/" : "");
}

Strings find_ignored(const IgnoreRules *rules, const Strings *paths)
{
    AUTO_STRINGS Strings answers = {0};
    AUTO_BUF Buf input = {0};
    Strings ignored = {0};
    Workshop workshop;
    Error unused;
    if (!paths->count || !workshop_make(rules->scratch, &workshop))
        return ignored;
    for (size_t i = 0; i < paths->count; i++) {
        export_rules(rules, paths->items[i], i ? paths->items[i - 1] : NULL, workshop.work);
        add_path(paths->items[i], workshop.work, &input);
    }
    if (run_jailed_git(&(GitJob){"ignored", rules->options, &workshop, .input = input}, &answers, &unused))
        FOR_EACH (answer, &answers)
            if (starts_with(*answer, "./"))
                strings_take(&ignored, path_of(*answer, workshop.work));
    workshop_remove(&workshop);
    strings_sort(&ignored);
    return ignored;
}

char *ignored_places(const Strings *sorted)
{
    Buf text = {0};
    size_t count = 0, length = 0;
    const char *last = NULL;
    FOR_EACH (path, sorted) {
        if (last && last[length - 1] == '/' && strncmp(*path, last, length) == 0)
            continue;
        last = *path;
        length = strchr(last, '/') ? strcspn(last, "/") + 1 : strlen(last);
        if (++count <= PLACES_SHOWN)
            buf_format(&text, "%s%.*s", count > 1 ? ", " : "", (int)length, last);
    }
    if (count > PLACES_SHOWN)
        buf_format(&text, " and %zu more", count - PLACES_SHOWN);
    return buf_take(&text);
}
