/*
 * PMI_FD is a socket to slurmstepd, which runs outside the jail and has srun start any program that a spawn request
 * names. So the task gets a filtered socket instead. slurmstepd splits requests wherever a read happens to end, so we
 * cannot parse them as it would. The filter refuses the words of a spawn request at any offset in the stream.
 */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "job.h"

enum { CHUNK = 16384, REMEMBERED = 16 };

static const char *const spawn_words[] = {"mcmd=", "cmd=mcmd", "cmd=spawn"};

int pmi_descriptor(void)
{
    uint64_t number;
    const char *text = env_nonempty("PMI_FD");
    return text && parse_unsigned(text, INT_MAX, &number) && number > STDERR_FILENO ? (int)number : -1;
}

static bool asks_for_spawn(const char *bytes, size_t size)
{
    for (size_t i = 0; i < COUNT(spawn_words); i++)
        if (memmem(bytes, size, spawn_words[i], strlen(spawn_words[i])))
            return true;
    return false;
}

/* The window starts with the end of the previous read, because the jail could split a word between two writes. */
static bool pass_request(int task, int server)
{
    static char window[REMEMBERED + CHUNK];
    const ssize_t got = TEMP_FAILURE_RETRY(read(task, window + REMEMBERED, CHUNK));
    if (got <= 0)
        return false;
    if (asks_for_spawn(window, REMEMBERED + (size_t)got)) {
        say("MPI_Comm_spawn is refused with --mpi=pmi2, as Slurm would start the new tasks outside the jail. This is "
            "policy, not a passing fault; start them with srun or mpirun");
        return false;
    }
    const bool passed = write_all(server, window + REMEMBERED, (size_t)got);
    memmove(window, window + got, REMEMBERED);
    return passed;
}

static bool pass_answer(int server, int task)
{
    char chunk[CHUNK];
    const ssize_t got = TEMP_FAILURE_RETRY(read(server, chunk, sizeof chunk));
    return got > 0 && write_all(task, chunk, (size_t)got);
}

static _Noreturn void be_filter(int task, int server)
{
    struct pollfd watched[] = {{task, POLLIN, 0}, {server, POLLIN, 0}};
    while (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) > 0 &&
           (!watched[0].revents || pass_request(task, server)) && (!watched[1].revents || pass_answer(server, task)))
        continue;
    _exit(0);
}

void pmi_interpose(void)
{
    const int server = pmi_descriptor();
    int ends[2];
    if (server < 0)
        return;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        die_errno("cannot make the task's PMI socket");
    if (fork_tied() == 0) {
        close(ends[0]);
        be_filter(ends[1], server);
    }
    if (dup2(ends[0], server) < 0)
        die_errno("cannot replace the task's PMI socket");
    close(ends[0]);
    close(ends[1]);
}
