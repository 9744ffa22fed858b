#include "net/netlink.h"

#include <errno.h>
#include <sys/socket.h>

static size_t batch_size(const Batch *batch)
{
    return batch->last ? (size_t)((char *)mnl_nlmsg_get_payload_tail(batch->last) - batch->bytes) : 0;
}

struct nlmsghdr *batch_add(Batch *batch, uint16_t type, uint16_t flags, size_t header_size)
{
    batch->last = mnl_nlmsg_put_header(batch->bytes + batch_size(batch));
    batch->last->nlmsg_type = type;
    batch->last->nlmsg_flags = NLM_F_REQUEST | flags;
    batch->answers_due += (flags & NLM_F_ACK) != 0;
    mnl_nlmsg_put_extra_header(batch->last, header_size);
    return batch->last;
}

/* The kernel has queued every answer by the time that send returns. All are read, so the next batch starts clean. */
bool batch_send(int socket, const Batch *batch)
{
    struct {
        struct nlmsghdr header;
        struct nlmsgerr result;
    } answer;
    if (send(socket, batch->bytes, batch_size(batch), 0) < 0)
        return false;
    unsigned answers = 0;
    int problem = 0;
    for (; recv(socket, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer; answers++)
        if (!problem)
            problem = answer.header.nlmsg_type == NLMSG_ERROR ? -answer.result.error : EPROTO;
    errno = problem || answers == batch->answers_due ? problem : EPROTO;
    return errno == 0;
}
