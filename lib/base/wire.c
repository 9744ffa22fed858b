#include "base/wire.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/system.h"

void put_u32(Buf *out, uint32_t value)
{
    const uint32_t ordered = htobe32(value);
    buf_add(out, &ordered, sizeof ordered);
}

void put_u64(Buf *out, uint64_t value)
{
    put_u32(out, (uint32_t)(value >> 32));
    put_u32(out, (uint32_t)value);
}

void put_bytes(Buf *out, const void *bytes, size_t size)
{
    put_u32(out, (uint32_t)size);
    buf_add(out, bytes, size);
}

void put_text(Buf *out, const char *text)
{
    put_bytes(out, text, strlen(text));
}

void put_strings(Buf *out, const Strings *list)
{
    put_u32(out, (uint32_t)list->count);
    FOR_EACH (item, list)
        put_text(out, *item);
}

Reader reader_of(const void *bytes, size_t size)
{
    return (Reader){.next = bytes ? bytes : "", .left = size};
}

const uint8_t *get_raw(Reader *in, size_t size)
{
    in->failed |= size > in->left;
    if (in->failed)
        return NULL;
    const uint8_t *start = in->next;
    in->next += size;
    in->left -= size;
    return start;
}

Reader get_part(Reader *in, size_t size)
{
    const uint8_t *start = get_raw(in, size);
    Reader part = reader_of(start, start ? size : 0);
    part.failed = !start;
    return part;
}

static uint64_t get_number(Reader *in, size_t size)
{
    const uint8_t *bytes = get_raw(in, size);
    uint64_t value = 0;
    for (size_t i = 0; bytes && i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

uint8_t get_u8(Reader *in)
{
    return (uint8_t)get_number(in, 1);
}

uint16_t get_u16(Reader *in)
{
    return (uint16_t)get_number(in, 2);
}

uint32_t get_u32(Reader *in)
{
    return (uint32_t)get_number(in, 4);
}

uint64_t get_u64(Reader *in)
{
    return get_number(in, 8);
}

Reader get_bytes(Reader *in)
{
    return get_part(in, get_u32(in));
}

Buf get_buf(Reader *in)
{
    const Reader bytes = get_bytes(in);
    Buf copy = {0};
    buf_add(&copy, bytes.next, bytes.left);
    return copy;
}

char *get_text(Reader *in)
{
    const Reader text = get_bytes(in);
    in->failed |= memchr(text.next, '\0', text.left) != NULL;
    return xstrndup((const char *)text.next, in->failed ? 0 : text.left);
}

Strings get_strings(Reader *in)
{
    Strings list = {0};
    for (uint32_t left = get_u32(in); left && !in->failed; left--)
        strings_take(&list, get_text(in));
    return list;
}

bool reader_done(const Reader *in)
{
    return !in->failed && in->left == 0;
}

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(FRAME_FDS_MAX * sizeof(int))];
} Control;

static bool fail_with(int cause)
{
    errno = cause;
    return false;
}

static bool may_retry(int socket, short events, int64_t deadline)
{
    return errno == EINTR || (errno == EAGAIN && wait_ready(socket, events, deadline));
}

bool frame_send(int socket, const Buf *body, const int *fds, size_t fd_count, int64_t deadline)
{
    if (fd_count > FRAME_FDS_MAX || body->size > UINT32_MAX)
        return fail_with(EMSGSIZE);
    AUTO_BUF Buf whole = {0};
    put_bytes(&whole, body->data, body->size);
    struct iovec rest = {whole.data, whole.size};
    struct msghdr message = {.msg_iov = &rest, .msg_iovlen = 1};
    Control control = {.bytes = {0}};
    if (fd_count) {
        control.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.bytes + CMSG_LEN(0), fds, fd_count * sizeof(int));
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
    }
    while (rest.iov_len) {
        const ssize_t sent = sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && !may_retry(socket, POLLOUT, deadline))
            return false;
        if (sent > 0) {
            rest = (struct iovec){(char *)rest.iov_base + sent, rest.iov_len - (size_t)sent};
            message = (struct msghdr){.msg_iov = &rest, .msg_iovlen = 1};
        }
    }
    return true;
}

static void keep_descriptors(struct msghdr *message, Frame *frame)
{
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
            continue;
        for (size_t i = 0; i < (part->cmsg_len - CMSG_LEN(0)) / sizeof(int); i++) {
            int fd;
            memcpy(&fd, CMSG_DATA(part) + i * sizeof fd, sizeof fd);
            if (frame->fd_count < FRAME_FDS_MAX)
                frame->fds[frame->fd_count++] = fd;
            else
                close(fd);
        }
    }
}

/* Memory grows with what has arrived, not with what the peer announced. */
static bool receive_exactly(int socket, Frame *frame, size_t size, int64_t deadline)
{
    char chunk[64 * 1024];
    frame->body.size = 0;
    buf_text(&frame->body, "");
    while (frame->body.size < size) {
        Control control;
        struct iovec room = {chunk, MIN(sizeof chunk, size - frame->body.size)};
        struct msghdr message = {
            .msg_iov = &room, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
        const ssize_t got = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
        if (got == 0)
            return fail_with(EPIPE);
        if (got < 0 && !may_retry(socket, POLLIN, deadline))
            return false;
        if (got > 0) {
            keep_descriptors(&message, frame);
            buf_add(&frame->body, chunk, (size_t)got);
        }
    }
    return true;
}

bool frame_receive(int socket, Frame *frame, size_t max_size, int64_t deadline)
{
    if (!receive_exactly(socket, frame, sizeof(uint32_t), deadline))
        return false;
    Reader header = reader_of(frame->body.data, frame->body.size);
    const uint32_t size = get_u32(&header);
    return size > max_size ? fail_with(EMSGSIZE) : receive_exactly(socket, frame, size, deadline);
}

void frame_free(Frame *frame)
{
    buf_free(&frame->body);
    for (size_t i = 0; i < frame->fd_count; i++)
        close_at_exit(&frame->fds[i]);
    frame->fd_count = 0;
}

static int unix_socket(const char *path, int type, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address->sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address->sun_path, path, strlen(path));
    return socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
}

int unix_listen(const char *path)
{
    struct sockaddr_un address;
    AUTO_CLOSE int fd = unix_socket(path, SOCK_STREAM, &address);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0)
        return -1;
    return take_fd(&fd);
}

int unix_connect(const char *path)
{
    struct sockaddr_un address;
    AUTO_CLOSE int fd = unix_socket(path, SOCK_STREAM, &address);
    if (fd < 0 || TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof address)) < 0)
        return -1;
    return take_fd(&fd);
}

int unix_datagram(const char *path, bool listens)
{
    struct sockaddr_un address;
    AUTO_CLOSE int fd = unix_socket(path, SOCK_DGRAM, &address);
    const struct sockaddr *any = (const struct sockaddr *)&address;
    return fd >= 0 && (listens ? bind(fd, any, sizeof address) : connect(fd, any, sizeof address)) == 0 ? take_fd(&fd)
                                                                                                        : -1;
}
