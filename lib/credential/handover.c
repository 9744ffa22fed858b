#include "credential/handover.h"

#include <errno.h>

enum { MESSAGE_MAX = 128 * 1024 };

bool handover_send(int channel, const Handover *handover, int64_t deadline)
{
    const Target *host = &handover->host;
    char text[TARGET_TEXT_SIZE];
    AUTO_BUF Buf body = {0};
    put_text(&body, target_text(host, text));
    put_bytes(&body, host->address.bytes, host->has_address ? sizeof host->address.bytes : 0);
    put_u32(&body, handover->uses_proxy);
    put_bytes(&body, handover->read.data, handover->read.size);
    return frame_send(channel, &body, (const int[]){handover->client, handover->lifeline}, 2, deadline);
}

bool handover_receive(int channel, Handover *handover, int64_t deadline)
{
    AUTO_FRAME Frame frame = {0};
    if (!frame_receive(channel, &frame, MESSAGE_MAX, deadline))
        return false;
    Reader in = reader_of(frame.body.data, frame.body.size);
    AUTO_FREE char *text = get_text(&in);
    const Reader address = get_bytes(&in);
    handover->uses_proxy = get_u32(&in);
    const Reader read = get_bytes(&in);
    errno = EBADMSG;
    if (!reader_done(&in) || frame.fd_count != 2 || !target_parse(text, &handover->host))
        return false;
    if (address.left == sizeof(Address)) {
        handover->host.address = address_of_bytes(address.next, address.left);
        handover->host.has_address = true;
    }
    buf_add(&handover->read, read.next, read.left);
    handover->client = take_fd(&frame.fds[0]);
    handover->lifeline = take_fd(&frame.fds[1]);
    return true;
}
