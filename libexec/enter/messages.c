/*
 * sendto, sendmsg and sendmmsg. A datagram's destination is in the caller's memory, which a seccomp filter cannot read,
 * so the supervisor checks the destination and sends the message itself.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/process.h"
#include "supervisor.h"

/* DATA_MAX is larger than any datagram. On a stream socket, a longer message becomes a short write. */
enum { DATA_MAX = 16 * 1024 * 1024, CONTROL_MAX = 64 * 1024, ZERO_COPY = 0x4000000 };

typedef struct {
    Destination to;
    char *data, *control;
    size_t size, control_size;
    Descriptors passed;
} Message;

static void message_free(Message *message)
{
    close_at_exit(&message->to.file);
    FOR_EACH (fd, &message->passed)
        close(*fd);
    free(message->passed.items);
    free(message->data);
    free(message->control);
}

static bool copy_data(const Syscall *call, const struct iovec *pieces, size_t count, Message *message)
{
    for (size_t i = 0; i < count; i++) {
        const size_t size = MIN(pieces[i].iov_len, DATA_MAX - message->size);
        message->data = xrealloc(message->data, message->size + size + 1);
        if (!caller_read(call, (uintptr_t)pieces[i].iov_base, message->data + message->size, size))
            return false;
        message->size += size;
    }
    return true;
}

/*
 * The numbers in SCM_RIGHTS are the caller's. Sent unchanged, they would pass our own descriptors to the jail, so each
 * is replaced by a copy of the caller's. SCM_CREDENTIALS gets our process id, as the kernel accepts no other.
 */
static bool translate(const Syscall *call, struct cmsghdr *part, Message *message)
{
    int *numbers = (int *)CMSG_DATA(part);
    const size_t count = (part->cmsg_len - CMSG_LEN(0)) / sizeof *numbers;
    if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_CREDENTIALS && count)
        numbers[0] = getpid();
    for (size_t i = 0; part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS && i < count; i++) {
        if ((numbers[i] = caller_descriptor(call, (uint64_t)numbers[i])) < 0)
            return false;
        PUSH(&message->passed, numbers[i]);
    }
    return true;
}

/* Walks the control messages exactly as the kernel will, so that none can escape translation. */
static bool copy_control(const Syscall *call, const struct msghdr *theirs, Message *message)
{
    const size_t size = message->control_size = theirs->msg_controllen;
    errno = ENOBUFS;
    if (size > CONTROL_MAX ||
        !caller_read(call, (uintptr_t)theirs->msg_control, message->control = xmalloc(size + 1), size))
        return false;
    for (size_t at = 0; at + sizeof(struct cmsghdr) <= size;) {
        struct cmsghdr *part = (struct cmsghdr *)(message->control + at);
        errno = EINVAL;
        if (part->cmsg_len < sizeof *part || part->cmsg_len > size - at || !translate(call, part, message))
            return false;
        at += CMSG_ALIGN(part->cmsg_len);
    }
    return true;
}

static long send_whole(const Syscall *call, int socket, Message *message, int flags)
{
    struct iovec rest = {message->data, message->size};
    struct msghdr ours = {.msg_name = message->to.size ? &message->to.address : NULL,
                          .msg_namelen = message->to.size,
                          .msg_iov = &rest,
                          .msg_iovlen = 1,
                          .msg_control = message->control,
                          .msg_controllen = message->control_size};
    AUTO_END_WAIT const bool is_interruptible = !(flags & MSG_DONTWAIT) && interruptible_wait_begin(socket);
    long sent;
    do {
        if ((sent = or_errno(sendmsg(socket, &ours, (flags & ~ZERO_COPY) | MSG_NOSIGNAL))) > 0) {
            rest = (struct iovec){(char *)rest.iov_base + sent, rest.iov_len - (size_t)sent};
            ours.msg_controllen = 0;
        }
    } while (is_interruptible && (sent == -EINTR || (sent > 0 && rest.iov_len)) && caller_would_wait(call));
    return rest.iov_len < message->size ? (long)(message->size - rest.iov_len) : sent;
}

/* The array `theirs->msg_iov` has been copied to our memory. Every other pointer is an address in the caller. */
static long send_for(const Syscall *call, const struct msghdr *theirs, int flags, bool *is_short)
{
    __attribute__((cleanup(message_free))) Message message = {.to.file = -1};
    AUTO_CLOSE const int socket = caller_descriptor(call, call->arguments[0]);
    if (socket < 0 || !copy_data(call, theirs->msg_iov, theirs->msg_iovlen, &message) ||
        !copy_control(call, theirs, &message))
        return -errno;
    const long refusal =
        theirs->msg_name && theirs->msg_namelen
            ? vet_destination(call, socket, (uintptr_t)theirs->msg_name, theirs->msg_namelen, &message.to)
            : 0;
    if (refusal)
        return refusal;
    const long sent = send_whole(call, socket, &message, flags);
    *is_short = sent >= 0 && ((size_t)sent < message.size || message.size == DATA_MAX);
    if (sent == -EPIPE && !(flags & MSG_NOSIGNAL) && notify_is_pending(call->listener, call->id))
        (void)syscall(SYS_tkill, call->thread, SIGPIPE);
    return sent;
}

long supervise_sendto(const Syscall *call)
{
    const uint64_t *argument = call->arguments;
    const struct msghdr message = {.msg_name = (void *)(uintptr_t)argument[4],
                                   .msg_namelen = (socklen_t)argument[5],
                                   .msg_iov = &(struct iovec){(void *)(uintptr_t)argument[1], argument[2]},
                                   .msg_iovlen = 1};
    return send_for(call, &message, (int)argument[3], &(bool){false});
}

static long send_header(const Syscall *call, uint64_t address, int flags, bool *is_short)
{
    struct msghdr message;
    if (!caller_read(call, address, &message, sizeof message))
        return -errno;
    if (message.msg_iovlen > UIO_MAXIOV)
        return -EMSGSIZE;
    AUTO_FREE struct iovec *pieces = xmalloc((message.msg_iovlen + 1) * sizeof *pieces);
    if (!caller_read(call, (uintptr_t)message.msg_iov, pieces, message.msg_iovlen * sizeof *pieces))
        return -errno;
    message.msg_iov = pieces;
    return send_for(call, &message, flags, is_short);
}

long supervise_sendmsg(const Syscall *call)
{
    return send_header(call, call->arguments[1], (int)call->arguments[2], &(bool){false});
}

long supervise_sendmmsg(const Syscall *call)
{
    unsigned done = 0;
    for (bool is_short = false; !is_short && done < MIN((unsigned)call->arguments[2], UIO_MAXIOV); done++) {
        const uint64_t address = call->arguments[1] + done * sizeof(struct mmsghdr);
        const long sent = send_header(call, address, (int)call->arguments[3], &is_short);
        if (sent < 0)
            return done ? (long)done : sent;
        if (!caller_write(call, address + offsetof(struct mmsghdr, msg_len), &(unsigned){(unsigned)sent},
                          sizeof(unsigned)))
            return -EFAULT;
    }
    return done;
}
