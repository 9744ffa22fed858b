/*
 * sbcast and srun --bcast, from inside the jails. For sbcast, srun carries the output of `send` to a `receive` on each
 * node. That stream is a header and the content for each file, first the program and then its libraries, and a header
 * with no name at the end.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "base/wire.h"
#include "bcast.h"
#include "slurm/protocol.h"

enum { HEADER_SIZE = NAME_MAX + 1 + 4 + 3 * 8 };

static const char usage[] =
    "Usage: bcast send SOURCE EXCLUDED <SOURCE\n"
    "       bcast receive DEST FLAGS\n"
    "       bcast run SOURCE EXCLUDED STAMP DEST [ARG...]\n"
    "Carries out sbcast and srun --bcast inside a job's jails; the chaperon has it started. Libraries\n"
    "are sent too, except from the directories EXCLUDED, unless that is empty. FLAGS holds f to replace\n"
    "files, p to keep their times, and l if libraries are sent.\n";

static void send_header(const char *name, const Source *source)
{
    char padded[NAME_MAX + 1] = {0};
    AUTO_BUF Buf header = {0};
    (void)snprintf(padded, sizeof padded, "%s", name);
    buf_add(&header, padded, sizeof padded);
    put_u32(&header, source->mode);
    put_u64(&header, source->size);
    for (size_t i = 0; i < COUNT(source->times); i++)
        put_u64(&header, (uint64_t)source->times[i].tv_sec);
    print_out(&header);
}

static void send_file(const char *path, int fd)
{
    Source source;
    if (!source_from(fd, &source))
        die_errno("sbcast: Can't open `%s`", path);
    send_header(path_name(path), &source);
    if (!source_copy(&source, STDOUT_FILENO))
        die_errno("sbcast: cannot send `%s`", path);
    close(source.fd);
}

static int send_all(const char *path, const char *excluded)
{
    AUTO_STRINGS Strings libraries = *excluded ? libraries_of(path, excluded) : (Strings){0};
    send_file(path, STDIN_FILENO);
    FOR_EACH (library, &libraries)
        send_file(*library, open(*library, O_RDONLY | O_CLOEXEC));
    send_header("", &(Source){0});
    return EXIT_SUCCESS;
}

/* Gives the file's name, which the caller frees, or NULL with errno. */
static char *receive_header(bool keeps_times, Source *source)
{
    char header[HEADER_SIZE];
    if (fread(header, sizeof header, 1, stdin) != 1) {
        errno = ENODATA;
        return NULL;
    }
    Reader in = reader_of(header + NAME_MAX + 1, sizeof header - NAME_MAX - 1);
    *source = (Source){.fd = STDIN_FILENO, .mode = get_u32(&in) & ACCESSPERMS};
    source->size = get_u64(&in);
    for (size_t i = 0; i < COUNT(source->times); i++)
        source->times[i] = (struct timespec){(time_t)get_u64(&in), keeps_times ? 0 : UTIME_OMIT};
    return xstrndup(header, strnlen(header, NAME_MAX));
}

static bool receive_files(const char *path, const char *flags)
{
    const bool replaces = strchr(flags, 'f'), keeps_times = strchr(flags, 'p');
    Source source;
    AUTO_FREE char *first = receive_header(keeps_times, &source);
    AUTO_FREE char *dir = NULL;
    if (!first || !source_place(&source, path, replaces) ||
        (strchr(flags, 'l') && !(dir = make_library_dir(path, replaces))))
        return false;
    for (;;) {
        AUTO_FREE char *name = receive_header(keeps_times, &source);
        if (!name || !*name || !dir)
            return name;
        AUTO_FREE char *library = path_join(dir, name);
        if (!source_place(&source, library, replaces))
            return false;
    }
}

static const char *variable(const char *name)
{
    return env_nonempty(name) ? env_nonempty(name) : "";
}

/* The outcome is a line for the chaperon. A status other than 0 would have srun speak of failed tasks. */
static int receive(const char *path, const char *flags)
{
    if (setvbuf(stdin, NULL, _IONBF, 0) != 0)
        die_errno("sbcast: cannot read the files");
    const int cause = receive_files(path, flags) ? 0 : errno;
    AUTO_CLOSE const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    (void)copy_bytes(STDIN_FILENO, nowhere); /* the other nodes may still need the rest */
    AUTO_BUF Buf line = {0};
    buf_format(&line, "%d %s\n", cause, variable("SLURMD_NODENAME"));
    print_out(&line);
    return EXIT_SUCCESS;
}

/* Does nothing if another task has made the copy. */
static void copy_once(Source *source, const char *path)
{
    struct stat info;
    const bool is_there = stat(path, &info) == 0 && (uint64_t)info.st_size == source->size &&
                          (info.st_mode & ACCESSPERMS) == source->mode &&
                          nanoseconds(info.st_mtim) == nanoseconds(source->times[1]);
    if (!is_there && !source_place(source, path, true))
        die_with(1, "srun: --bcast cannot write %s in the job's jail on %s: %s", path, host_name(), strerror(errno));
    close(source->fd);
}

static void copy_libraries(const char *program, const char *excluded, const char *copy)
{
    AUTO_STRINGS Strings libraries = libraries_of(program, excluded);
    AUTO_FREE char *dir = make_library_dir(copy, true);
    const char *others = variable("LD_LIBRARY_PATH");
    AUTO_FREE char *search = dir ? format("%s%s%s", dir, *others ? ":" : "", others) : NULL;
    if (!dir || setenv("LD_LIBRARY_PATH", search, true) < 0)
        die_errno("srun: --send-libs cannot make %s_libs", copy);
    FOR_EACH (library, &libraries) {
        Source source;
        AUTO_FREE char *path = path_join(dir, path_name(*library));
        if (!source_open(*library, &source))
            die_errno("srun: Can't open `%s`", *library);
        copy_once(&source, path);
    }
}

/* Each task of srun --bcast copies the program by itself. The lock only saves the node's other tasks that work. */
static _Noreturn void run(const char *program, const char *excluded, const char *stamp, char **argv)
{
    Source source;
    if (!source_open(program, &source) || !equal(stamp, format(BCAST_STAMP, source.size, nanoseconds(source.times[1]))))
        die_with(1,
                 "srun: --bcast: the job's jail on %s does not have the %s that was submitted. Keep the program in the "
                 "project, or send it with sbcast",
                 host_name(), program);
    if (ends_with(argv[0], "/"))
        argv[0] = format("%sslurm_bcast_%s.%s_%s", argv[0], variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID"),
                         variable("SLURMD_NODENAME"));
    const int dir = open(path_parent(argv[0]), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    (void)flock(dir, LOCK_EX);
    copy_once(&source, argv[0]);
    if (*excluded)
        copy_libraries(program, excluded, argv[0]);
    execv(argv[0], argv);
    const int cause = errno;
    die_with(cause, "execve(): %s: %s", argv[0], strerror(cause));
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    if (argc == 4 && equal(argv[1], "send"))
        return send_all(argv[2], argv[3]);
    if (argc == 4 && equal(argv[1], "receive"))
        return receive(argv[2], argv[3]);
    if (argc > 5 && equal(argv[1], "run"))
        run(argv[2], argv[3], argv[4], argv + 5);
    die("bcast is started for sbcast and srun --bcast; see bcast --help");
}
