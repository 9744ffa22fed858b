#include "net/diag.h"

#include <netinet/tcp.h>

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "net/address.h"

enum { REPLY_SIZE = 32768, KERNEL_MINOR_BITS = 20, LOOPBACK_INDEX = 1 };

typedef struct {
    const void *request;
    size_t size;
    bool dump;
    void (*visit)(const struct nlmsghdr *reply, void *context);
    void *context;
} Question;

static bool read_replies(int channel, const Question *question)
{
    AUTO_FREE struct nlmsghdr *replies = xmalloc(REPLY_SIZE);
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(recv(channel, replies, REPLY_SIZE, 0))) > 0;) {
        for (const struct nlmsghdr *reply = replies; NLMSG_OK(reply, (size_t)size); reply = NLMSG_NEXT(reply, size)) {
            if (reply->nlmsg_type == NLMSG_DONE || reply->nlmsg_type == NLMSG_ERROR) {
                errno = -*(const int *)NLMSG_DATA(reply);
                return !errno;
            }
            question->visit(reply, question->context);
            if (!question->dump)
                return true;
        }
    }
    return false;
}

static bool ask(Question question)
{
    AUTO_CLOSE const int channel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    const struct nlmsghdr header = {.nlmsg_len = (uint32_t)NLMSG_LENGTH(question.size),
                                    .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                                    .nlmsg_flags = NLM_F_REQUEST | (question.dump ? NLM_F_DUMP : 0)};
    AUTO_BUF Buf message = {0};
    buf_add(&message, &header, sizeof header);
    buf_add(&message, question.request, question.size);
    return channel >= 0 && send(channel, message.data, message.size, 0) >= 0 && read_replies(channel, &question);
}

typedef struct {
    unsigned short attribute;
    const void *value;
    size_t size;
    Inodes *found;
} UnixSearch;

/* Only listening and datagram sockets count, because an accepted connection reports its server's name too. */
static void visit_unix(const struct nlmsghdr *reply, void *context)
{
    const UnixSearch *search = context;
    const struct unix_diag_msg *socket = NLMSG_DATA(reply);
    int left = (int)(reply->nlmsg_len - NLMSG_LENGTH(sizeof *socket));
    if (socket->udiag_type != SOCK_DGRAM && socket->udiag_state != TCP_LISTEN)
        return;
    for (const struct rtattr *part = (const void *)(socket + 1); RTA_OK(part, left); part = RTA_NEXT(part, left))
        if (part->rta_type == search->attribute && RTA_PAYLOAD(part) == search->size &&
            memcmp(RTA_DATA(part), search->value, search->size) == 0)
            PUSH(search->found, socket->udiag_ino);
}

static bool search_unix(UnixSearch search)
{
    const struct unix_diag_req request = {
        .sdiag_family = AF_UNIX, .udiag_states = UINT32_MAX, .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_VFS};
    return ask((Question){&request, sizeof request, true, visit_unix, &search});
}

bool diag_servers_at_file(const struct stat *file, Inodes *found)
{
    const struct unix_diag_vfs place = {(uint32_t)file->st_ino,
                                        major(file->st_dev) << KERNEL_MINOR_BITS | minor(file->st_dev)};
    return search_unix((UnixSearch){UNIX_DIAG_VFS, &place, sizeof place, found});
}

bool diag_servers_at_name(const char *name, size_t size, Inodes *found)
{
    return search_unix((UnixSearch){UNIX_DIAG_NAME, name, size, found});
}

static void visit_listener(const struct nlmsghdr *reply, void *found)
{
    PUSH((Inodes *)found, ((const struct inet_diag_msg *)NLMSG_DATA(reply))->idiag_inode);
}

bool diag_servers_at_port(uint16_t port, Inodes *found)
{
    struct inet_diag_req_v2 request = {.sdiag_family = AF_INET,
                                       .sdiag_protocol = IPPROTO_TCP,
                                       .idiag_states = 1 << TCP_LISTEN,
                                       .id.idiag_sport = htons(port)};
    const Question question = {&request, sizeof request, true, visit_listener, found};
    if (!port || !ask(question))
        return false;
    request.sdiag_family = AF_INET6;
    return ask(question);
}

/* If the connection has gone, the kernel reports a listener on that port or an ownerless socket. Neither counts. */
static void visit_peer(const struct nlmsghdr *reply, void *is_ours)
{
    const struct inet_diag_msg *peer = NLMSG_DATA(reply);
    *(bool *)is_ours = peer->idiag_state != TCP_LISTEN && peer->idiag_inode && peer->idiag_uid == getuid();
}

static void put_end(const SocketAddress *end, uint16_t *port, uint32_t *address)
{
    *port = htons(socket_address_port(end));
    if (end->any.sa_family == AF_INET)
        *address = end->v4.sin_addr.s_addr;
    else
        memcpy(address, &end->v6.sin6_addr, sizeof end->v6.sin6_addr);
}

bool peer_is_this_user(int socket)
{
    SocketAddress here = {0}, there = {0};
    if (getsockname(socket, &here.any, &(socklen_t){sizeof here}) < 0 ||
        getpeername(socket, &there.any, &(socklen_t){sizeof there}) < 0)
        return false;
    struct inet_diag_req_v2 request = {.sdiag_family = (uint8_t)here.any.sa_family,
                                       .sdiag_protocol = IPPROTO_TCP,
                                       .idiag_states = UINT32_MAX,
                                       .id.idiag_if = LOOPBACK_INDEX,
                                       .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
    put_end(&there, &request.id.idiag_sport, request.id.idiag_src);
    put_end(&here, &request.id.idiag_dport, request.id.idiag_dst);
    bool is_ours = false;
    return ask((Question){&request, sizeof request, false, visit_peer, &is_ours}) && is_ours;
}
