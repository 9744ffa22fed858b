#include "pointers/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/cache.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "pointers/record.h"
#include "policy/policy.h"
#include "state/lock.h"

enum { FILE_MAX = 16 * 1024 * 1024, TRIES = 10, LONGEST_JOB_S = 7 * 24 * 60 * 60 };

static char *writer_file(const char *run_id)
{
    AUTO_FREE char *state = user_state_dir();
    AUTO_FREE char *dir = writers_dir(state);
    return format("%s/%s@%s", dir, run_id, host_name());
}

static char *stamp_of(const char *watch)
{
    return format("%" PRIx64 "%s", hash_file_identity(HASH_START, watch_path(watch)), watch);
}

/* The lock's descriptor stays open. A sweep may remove the file before it is locked. */
static bool store(const char *path, const Strings *dirs)
{
    AUTO_BUF Buf bytes = {0};
    AUTO_FREE char *dir = path_parent(path);
    buf_add_strings(&bytes, dirs);
    for (int tries = 0; tries < TRIES; tries++) {
        AUTO_CLOSE const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
        struct stat info;
        if (fd < 0 && errno == ENOENT && make_dirs(dir, S_IRWXU))
            continue;
        AUTO_CLOSE int lock = fd < 0 ? -1 : lock_take(fd, path, HOLD_INDEFINITELY, true);
        if (lock < 0 || fstat(fd, &info) < 0)
            return false;
        if (info.st_nlink)
            return write_all(fd, bytes.data, bytes.size) && take_fd(&lock) >= 0;
    }
    return false;
}

/* Removing the record works on a full disk too, and then no later launch believes what this run may have left. */
static void give_up(const char *state)
{
    const int cause = errno;
    if (!record_forget(state))
        warn("cannot write in %s (%s), so later launches may take a link or hook that this jail leaves for yours; set "
             "XDG_STATE_HOME",
             state, strerror(cause));
}

void writer_begin(PointerWriter *writer, const char *run_id, const Strings *dirs)
{
    AUTO_FREE char *state = user_state_dir();
    *writer = (PointerWriter){.file = writer_file(run_id), .dirs = *dirs};
    if (!store(writer->file, dirs))
        give_up(state);
    Record record = record_open(state, NULL, NULL);
    AUTO_STRINGS Strings watches = record_watches(&record, dirs);
    FOR_EACH (watch, &watches)
        if (watch_kind(*watch) >= WATCH_JSON)
            strings_take(&writer->stamps, stamp_of(*watch));
    strings_free(&record.entries);
}

/* The file's time tells since when the run has been going, and this write changes it. */
bool writer_add_dir(const char *run_id, const char *dir)
{
    AUTO_FREE char *state = user_state_dir();
    AUTO_FREE char *path = writer_file(run_id);
    AUTO_CLOSE const int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return fd >= 0 && periods_note(state, path) && write_all(fd, dir, strlen(dir) + 1);
}

static void review(const PointerWriter *writer)
{
    AUTO_FREE char *state = user_state_dir();
    AUTO_BUF Buf bytes = {0};
    const bool is_read = read_file(AT_FDCWD, writer->file, FILE_MAX, &bytes);
    AUTO_STRINGS Strings dirs = strings_from(&bytes);
    strings_add_all(&dirs, writer->dirs.items);
    Record record = record_open(state, NULL, ask_for_commands);
    AUTO_STRINGS Strings watches = record_watches(&record, &dirs);
    FOR_EACH (watch, &watches) {
        AUTO_FREE char *stamp = watch_kind(*watch) >= WATCH_JSON ? stamp_of(*watch) : NULL;
        if (!stamp || !strings_have(&writer->stamps, stamp))
            record_review(&record, *watch);
    }
    /* If the file stays, its directories count as busy, and each launch tries the review again. */
    if (record_store(state, &record.changes) && is_read && periods_note(state, writer->file))
        (void)unlink(writer->file);
    strings_free(&record.entries);
    strings_free(&record.changes);
}

void writer_end(PointerWriter *writer)
{
    const PointerWriter ending = *writer;
    AUTO_FREE const char *file = take_pointer(&writer->file);
    if (!file)
        return;
    review(&ending);
    lock_release(file);
}

/* Some clusters keep locks on each node only, so a free lock says little about another host's run. */
static bool may_have_ended(int fd, const char *name)
{
    struct stat info;
    const char *host = strchr(name, '@');
    if (fstat(fd, &info) < 0 || !info.st_nlink)
        return false;
    return (host && equal(host + 1, host_name())) || time(NULL) - info.st_mtime > LONGEST_JOB_S;
}

void writers_sweep(void)
{
    AUTO_FREE char *state = user_state_dir();
    AUTO_FREE char *dir = writers_dir(state);
    AUTO_STRINGS Strings names = {0};
    (void)list_dir(AT_FDCWD, dir, &names); /* a judge who cannot list them believes nothing new */
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = path_join(dir, *name);
        AUTO_CLOSE const int fd = open(path, O_RDWR | O_CLOEXEC);
        AUTO_CLOSE const int lock =
            fd >= 0 && may_have_ended(fd, *name) ? lock_take(fd, path, HOLD_INDEFINITELY, false) : -1;
        if (lock < 0)
            continue;
        if (exists(path))
            review(&(PointerWriter){.file = path});
        lock_release(path);
    }
}
