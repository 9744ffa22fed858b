#include "slurm/keys.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "base/wire.h"
#include "slurm/ticket.h"

#define HALF "half"
#define SUBMITTING "submitting"

/* Linux allows 128 KiB for a variable. */
enum { VARIABLES_MAX = 60 * 1024, SUBMISSION_SECONDS = 60 * 60, LISTING_MS = 20000 };

char *job_keys_pad(const Strings *variables)
{
    AUTO_BUF Buf plain = {0};
    put_strings(&plain, variables);
    return plain.size <= VARIABLES_MAX ? random_hex(plain.size) : NULL;
}

static bool apply_pad(Buf *bytes, const char *pad)
{
    errno = EBADMSG;
    if (!pad || strlen(pad) != 2 * bytes->size || pad[strspn(pad, "0123456789abcdef")])
        return false;
    for (size_t i = 0; i < bytes->size; i++)
        bytes->data[i] = (char)(bytes->data[i] ^ strtol((const char[]){pad[2 * i], pad[2 * i + 1], '\0'}, NULL, 16));
    return true;
}

char *job_keys_dir(const char *ticket_path)
{
    AUTO_FREE char *tickets = path_parent(ticket_path);
    return format("%s/" JOB_KEYS_DIR "/%s", tickets, path_name(ticket_path));
}

/* The mark comes first, as a sweep leaves alone only a directory that has it, or has no keys yet. */
bool job_keys_store(const char *dir, const Strings *variables, const char *pad)
{
    AUTO_FREE char *mark = path_join(dir, SUBMITTING), *path = path_join(dir, HALF);
    AUTO_BUF Buf half = {0};
    put_strings(&half, variables);
    return apply_pad(&half, pad) && make_dirs(mark, S_IRWXU) &&
           replace_file(AT_FDCWD, path, half.data, half.size, S_IRUSR | S_IWUSR);
}

char *job_keys_mark(const char *ticket_path)
{
    AUTO_FREE char *dir = job_keys_dir(ticket_path);
    return path_join(dir, SUBMITTING);
}

bool job_keys_load(const char *dir, const char *pad, Strings *variables)
{
    AUTO_FREE char *path = path_join(dir, HALF);
    AUTO_BUF Buf half = {0};
    if (!read_file(AT_FDCWD, path, VARIABLES_MAX, &half) || !apply_pad(&half, pad))
        return false;
    Reader in = reader_of(half.data, half.size);
    AUTO_STRINGS Strings found = get_strings(&in);
    if (reader_done(&in))
        strings_add_all(variables, found.items);
    errno = EBADMSG;
    return reader_done(&in);
}

static char *ended_mark(const char *dir, const char *job_id, const char *restarts)
{
    return format("%s/ended.%s.%s", dir, job_id, restarts);
}

/* Marks are directories, so that the link count gives their number with no listing, where the file system has one. */
bool job_keys_release(const char *dir, const char *job_id, const char *restarts, uint64_t tasks)
{
    AUTO_FREE char *mark = ended_mark(dir, job_id, restarts), *submitting = path_join(dir, SUBMITTING);
    struct stat info;
    (void)rmdir(submitting); /* it is still there if sbatch has not returned */
    return mkdir(mark, S_IRWXU) == 0 && stat(dir, &info) == 0 && (info.st_nlink <= 2 || info.st_nlink - 2 >= tasks);
}

Strings job_keys_waiting(const char *ticket_dir)
{
    AUTO_FREE char *all = path_join(ticket_dir, JOB_KEYS_DIR);
    AUTO_STRINGS Strings names = {0};
    Strings dirs = {0};
    if (list_dir(AT_FDCWD, all, &names))
        FOR_EACH (name, &names)
            if (starts_with(*name, TICKET_OF_BATCH))
                strings_take(&dirs, path_join(all, *name));
    return dirs;
}

static bool is_being_submitted(const char *dir)
{
    AUTO_FREE char *mark = path_join(dir, SUBMITTING), *half = path_join(dir, HALF);
    struct stat info;
    const bool is_unfinished = !exists(half) ? stat(dir, &info) == 0 : stat(mark, &info) == 0;
    return is_unfinished && time(NULL) - info.st_mtime < SUBMISSION_SECONDS;
}

/* A job that has been requeued has more restarts than its mark. Only a heterogeneous job's leader makes one. */
static bool has_ended(const char *dir, const char *line)
{
    enum { ID, LEADER, RESTARTS };
    AUTO_STRINGS Strings fields = split(line, "|");
    for (size_t id = ID; fields.count > RESTARTS && id <= LEADER; id++) {
        AUTO_FREE char *mark = ended_mark(dir, fields.items[id], fields.items[RESTARTS]);
        if (exists(mark))
            return true;
    }
    return false;
}

static bool is_needed(const char *dir, const Strings *lines)
{
    FOR_EACH (line, lines)
        if (strstr(*line, path_name(dir)) && !has_ended(dir, *line))
            return true;
    return false;
}

/* The directories are chosen before Slurm is asked, so that each of their jobs is in its answer unless it has ended. */
void job_keys_sweep(const Strings *dirs, const Strings *squeue, const Strings *env)
{
    AUTO_STRINGS Strings submitted = {0}, argv = {0};
    AUTO_BUF Buf listing = {0};
    FOR_EACH (dir, dirs)
        if (!is_being_submitted(*dir))
            strings_add(&submitted, *dir);
    strings_add_all(&argv, squeue->items);
    STRINGS_ADD(&argv, "--all", "--noheader", "--Format=JobID:0|,HetJobID:0|,RestartCnt:0|,Command:0|,STDOUT:0|");
    if (!submitted.count ||
        run_captured(&(Spawn){.argv = argv.items, .env = env->items}, now_ms() + LISTING_MS, &listing) != 0)
        return;
    AUTO_STRINGS Strings lines = split(listing.data, "\n");
    FOR_EACH (dir, &submitted)
        if (!is_needed(*dir, &lines))
            (void)remove_tree(AT_FDCWD, *dir); /* the next sweep tries again */
}
