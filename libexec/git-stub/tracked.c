/*
 * Git must take a tracked file that is masked for unchanged. The skip-worktree flag would do that, but would stay in
 * the index and hide the user's edits from git outside. A file system monitor's flag has the same effect, and is only a
 * cache: a git without our monitor drops it. So the stub sets that flag, and acts as a monitor that reports every other
 * file as possibly changed.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "jail/git_settings.h"
#include "state/places.h"
#include "stub.h"

enum { LOCK_TRIES = 10, LOCK_PAUSE_MS = 30 };

static void use_our_monitor(void)
{
    static bool is_used;
    if (is_used)
        return;
    is_used = true;
    configure("core.fsmonitor", format("%s " GIT_MONITOR_OPTION, jail_file("bin/git")));
    configure("core.fsmonitorHookVersion", "2");
    /* With a monitor, git would trust this cache, and miss new files. */
    configure("core.untrackedCache", "false");
}

static Strings list_entries(const Call *call, const char *letters, const char *option, const Strings *paths)
{
    AUTO_STRINGS Strings words = {0};
    AUTO_BUF Buf out = {0};
    STRINGS_ADD(&words, "--literal-pathspecs", "ls-files", "--full-name", letters, option, "--");
    strings_add_all(&words, paths->items);
    return ask_git(call, &words, NULL, &out) ? strings_from(&out) : (Strings){0};
}

/* ls-files -f shows an entry that has the flag with a small letter. */
static bool are_marked(const Call *call, const Strings *paths)
{
    AUTO_STRINGS Strings entries = list_entries(call, "-fz", "--cached", paths);
    FOR_EACH (entry, &entries)
        if (**entry == 'H')
            return false;
    return true;
}

typedef struct {
    const char *line, *name; /* "MODE OBJECT STAGE\tNAME" */
    const char *details;     /* what `ls-files --debug` says of it */
    const char *real_time;   /* the real file's change time, or NULL if the launcher has not told us */
} Entry;
typedef LIST(Entry) Entries;

static const char *real_time_of(const char *top, const char *name)
{
    static Strings times;
    AUTO_FREE char *file = jail_file(GIT_MASK_TIMES_NAME), *path = path_join(top, name);
    AUTO_BUF Buf bytes = {0};
    if (!times.count && read_file(AT_FDCWD, file, SIZE_MAX / 2, &bytes))
        times = strings_from(&bytes);
    for (size_t i = 0; i + 1 < times.count; i += 2)
        if (equal(times.items[i], path))
            return times.items[i + 1];
    return NULL;
}

/* Each entry is listed as "H MODE OBJECT STAGE\tNAME", and five lines about it begin the next piece. */
static Entries read_entries(const Call *call, const char *top, const Strings *paths)
{
    const Strings pieces = list_entries(call, "-svz", "--debug", paths);
    Entries entries = {0};
    for (size_t i = 0; i + 1 < pieces.count; i++) {
        const char *flags = i ? strstr(pieces.items[i], "\tflags: ") : NULL;
        const char *end = flags ? strchr(flags, '\n') : NULL, *line = end ? end + 1 : pieces.items[i];
        const char *tab = strchr(line, '\t');
        if (starts_with(line, "H ") && tab)
            PUSH(&entries, (Entry){line + 2, tab + 1, pieces.items[i + 1], real_time_of(top, tab + 1)});
    }
    return entries;
}

static bool is_edited(const Entry *entry)
{
    AUTO_FREE char *line = entry->real_time ? format("  ctime: %s\n", entry->real_time) : NULL;
    return line && !strstr(entry->details, line);
}

const char *edited_mask(const Call *call, const char *top, const Strings *paths)
{
    const Entries entries = read_entries(call, top, paths);
    FOR_EACH (entry, &entries)
        if (is_edited(entry))
            return entry->name;
    return NULL;
}

/* Git compares whole seconds, so a file that is as new as the index may have an edit that its times do not show. */
static bool is_doubtful(const Entry *entry, time_t index_time)
{
    const bool is_plain = entry->real_time && (!is_edited(entry) || number_after(entry->real_time, "") !=
                                                                        number_after(entry->details, "  ctime: "));
    return !is_plain && number_after(entry->details, "  size: ") &&
           (time_t)number_after(entry->details, "  mtime: ") >= index_time;
}

/* Git would read such a file before it writes a newer index, which it cannot do here. Now git outside will read it. */
static bool clear_doubtful_times(const Call *call, const char *top, const Strings *paths, time_t index_time)
{
    const Entries entries = read_entries(call, top, paths);
    AUTO_BUF Buf doubtful = {0};
    FOR_EACH (entry, &entries)
        if (is_doubtful(entry, index_time))
            buf_add_string(&doubtful, entry->line);
    return !doubtful.size || ask_git(call, WORDS("update-index", "-z", "--index-info"), &doubtful, NULL);
}

static char *index_path(const Call *call)
{
    AUTO_FREE char *name = git_line(call, WORDS("rev-parse", "--git-path", "index"));
    return name ? path_from(call->dir, name) : NULL;
}

/* If the index stays locked or is read-only, the command itself cannot write it either. */
void mark_unchanged(const Call *call, const char *top, const Strings *paths)
{
    AUTO_BUF Buf list = {0};
    buf_add_strings(&list, paths);
    use_our_monitor();
    for (int tries = 0; tries < LOCK_TRIES && !are_marked(call, paths); tries++) {
        AUTO_FREE char *index = index_path(call);
        struct stat info;
        if (!index || stat(index, &info) < 0 || access(index, W_OK) < 0)
            return;
        if (clear_doubtful_times(call, top, paths, info.st_mtime) &&
            ask_git(call, WORDS("update-index", "--fsmonitor-valid", "-z", "--stdin"), &list, NULL))
            return;
        (void)poll(NULL, 0, LOCK_PAUSE_MS);
    }
}

/* Git needs the index's time, to know which entries it must doubt. */
static bool copy_index(const char *index, const char *copy)
{
    struct stat info;
    AUTO_CLOSE const int from = open(index, O_RDONLY | O_CLOEXEC),
                         to = open(copy, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return from >= 0 && to >= 0 && fstat(from, &info) == 0 && copy_bytes(from, to) &&
           futimens(to, (struct timespec[]){info.st_atim, info.st_mtim}) == 0;
}

static void use_index(const char *path)
{
    if (setenv("GIT_INDEX_FILE", path, true) < 0)
        die_errno("cannot set GIT_INDEX_FILE");
}

/* The copy stays open for as long as git runs. Its directory is gone by then, so git cannot lock it to refresh it. */
void assume_unchanged(const Call *call, const Strings *paths)
{
    char dir[] = "/tmp/git-index-XXXXXX";
    AUTO_FREE char *index = index_path(call);
    if (!index || !mkdtemp(dir))
        return;
    AUTO_FREE char *copy = path_join(dir, "index");
    AUTO_BUF Buf list = {0};
    buf_add_strings(&list, paths);
    use_index(copy);
    const Strings *words = WORDS("-c", "core.splitIndex=false", "update-index", "--assume-unchanged", "-z", "--stdin");
    const int file = copy_index(index, copy) && ask_git(call, words, &list, NULL) ? open(copy, O_RDONLY) : -1;
    use_index(remove_tree(AT_FDCWD, dir) && file >= 0 ? format("/proc/%d/fd/%d", getpid(), file)
                                                      : absolute_path(index));
}

/* The monitor. To another monitor, such as the user's outside, the token "1" means that everything may have changed. */
int list_changes(const char *version)
{
    AUTO_FREE char *top = realpath(".", NULL);
    AUTO_STRINGS Strings masks = top ? masks_beneath(top) : (Strings){0};
    AUTO_BUF Buf listing = {0}, answer = {0};
    /* When the monitor fails, git checks every file. */
    if (!masks.count || !ask_git(&(Call){0}, WORDS("-c", "core.fsmonitor=", "ls-files", "-z"), NULL, &listing))
        return EXIT_FAILURE;
    if (equal(version, "2"))
        buf_add(&answer, "1", sizeof "1");
    AUTO_STRINGS Strings names = strings_from(&listing);
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = path_join(top, *name);
        if (!within_any(path, &masks) || !is_masked(path))
            buf_add_string(&answer, *name);
    }
    print_out(&answer);
    return EXIT_SUCCESS;
}
