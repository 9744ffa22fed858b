#include "slurm/protocol.h"

#include <signal.h>
#include <stdlib.h>

const int slurm_limits[SLURM_LIMIT_COUNT] = {RLIMIT_STACK, RLIMIT_CORE, RLIMIT_MEMLOCK, RLIMIT_NOFILE};

bool slurm_relays(int signal_number)
{
    static const int relayed[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGCONT, SIGTSTP, SIGWINCH};
    for (size_t i = 0; i < COUNT(relayed); i++)
        if (relayed[i] == signal_number)
            return true;
    return false;
}

void slurm_call_encode(const SlurmCall *call, Buf *out)
{
    put_u32(out, SLURM_CALL);
    put_u32(out, SLURM_PROTOCOL);
    put_text(out, call->command);
    put_strings(out, &call->arguments);
    put_strings(out, &call->env);
    put_text(out, call->dir);
    put_u32(out, call->umask);
    for (size_t i = 0; i < SLURM_LIMIT_COUNT; i++)
        put_u64(out, call->limits[i]);
}

bool slurm_call_decode(const void *bytes, size_t size, SlurmCall *call)
{
    Reader in = reader_of(bytes, size);
    *call = (SlurmCall){0};
    const uint32_t kind = get_u32(&in), version = get_u32(&in);
    if (kind != SLURM_CALL || version != SLURM_PROTOCOL)
        return false;
    call->command = get_text(&in);
    call->arguments = get_strings(&in);
    call->env = get_strings(&in);
    call->dir = get_text(&in);
    call->umask = get_u32(&in) & 0777;
    for (size_t i = 0; i < SLURM_LIMIT_COUNT; i++)
        call->limits[i] = get_u64(&in);
    return reader_done(&in) && call->dir[0] == '/';
}

void slurm_call_free(SlurmCall *call)
{
    free(call->command);
    strings_free(&call->arguments);
    strings_free(&call->env);
    free(call->dir);
    *call = (SlurmCall){0};
}

bool slurm_note_send(int socket, const SlurmNote *note, int64_t deadline)
{
    AUTO_BUF Buf body = {0};
    put_u32(&body, note->kind);
    put_u32(&body, note->number);
    put_bytes(&body, note->bytes.data ? note->bytes.data : "", note->bytes.size);
    return frame_send(socket, &body, &note->fd, note->fd >= 0, deadline);
}

static bool slurm_note_decode(const void *bytes, size_t size, SlurmNote *note)
{
    Reader in = reader_of(bytes, size);
    note->kind = get_u32(&in);
    note->number = get_u32(&in);
    const Reader part = get_bytes(&in);
    if (!reader_done(&in))
        return false;
    buf_add(&note->bytes, part.next, part.left);
    return true;
}

bool slurm_note_receive(int socket, SlurmNote *note, int64_t deadline)
{
    AUTO_FRAME Frame frame = {0};
    *note = (SlurmNote){.fd = -1};
    if (!frame_receive(socket, &frame, SLURM_FRAME_MAX, deadline))
        return false;
    if (frame.fd_count)
        note->fd = take_fd(&frame.fds[0]);
    return slurm_note_decode(frame.body.data, frame.body.size, note);
}

void slurm_note_free(SlurmNote *note)
{
    buf_free(&note->bytes);
    close_at_exit(&note->fd);
    note->fd = -1;
}
