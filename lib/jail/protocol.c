#include "jail/protocol.h"

#include <stdlib.h>

#include "base/system.h"

enum { SEND_MS = 30000 };

const char *const jail_handle_names[HANDLE_COUNT] = {"root",   "ns/user", "ns/net", "ns/ipc",
                                                     "ns/uts", "ns/pid",  "ns/mnt"};

bool jail_send(int socket, JailMessage type, int number, const char *text, const int *fds, size_t fd_count)
{
    AUTO_BUF Buf body = {0};
    put_u32(&body, type);
    put_u32(&body, (uint32_t)number);
    put_text(&body, text ? text : "");
    return frame_send(socket, &body, fds, fd_count, now_ms() + SEND_MS);
}

bool jail_receive(int socket, JailReceived *received, int64_t deadline)
{
    if (!frame_receive(socket, &received->frame, JAIL_FRAME_MAX, deadline))
        return false;
    Reader in = reader_of(received->frame.body.data, received->frame.body.size);
    const uint32_t type = get_u32(&in);
    received->type = type <= JAIL_TERMINATE ? (JailMessage)type : JAIL_TERMINATE;
    received->number = (int)get_u32(&in);
    received->text = get_text(&in);
    return reader_done(&in) && type <= JAIL_TERMINATE;
}

void jail_received_free(JailReceived *received)
{
    free(received->text);
    frame_free(&received->frame);
}

void spec_encode(const JailSpec *spec, Buf *out)
{
    put_u32(out, spec->pids);
    put_strings(out, &spec->command);
    put_text(out, spec->dir);
    put_u64(out, spec->blocked);
    put_u64(out, spec->ignored);
    put_u32(out, spec->own_group);
    put_u32(out, spec->names_leftovers);
    put_u32(out, spec->takes_sessions);
    put_u64(out, spec->max_processes);
    put_strings(out, &spec->outer_namespaces);
    put_bytes(out, spec->filters.data, spec->filters.size);
    put_u32(out, spec->handled);
    put_u32(out, spec->scopes);
    put_u32(out, spec->needs);
    listeners_put(out, &spec->listeners);
    put_u32(out, (uint32_t)spec->closed.count);
    FOR_EACH (port, &spec->closed)
        put_u32(out, *port);
    put_text(out, spec->nscd_socket ? spec->nscd_socket : "");
    put_u32(out, (uint32_t)spec->grants.count);
    FOR_EACH (grant, &spec->grants) {
        put_text(out, grant->path);
        put_u32(out, grant->rights);
    }
    FOR_EACH (check, &spec->checks) {
        put_text(out, check->path);
        put_u64(out, check->device);
        put_u64(out, check->inode);
        put_u32(out, check->same);
        put_u32(out, check->read_only);
    }
}

bool spec_decode(const Buf *bytes, JailSpec *spec)
{
    Reader in = reader_of(bytes->data, bytes->size);
    spec->pids = (PidSpace)get_u32(&in);
    spec->command = get_strings(&in);
    spec->dir = get_text(&in);
    spec->blocked = get_u64(&in);
    spec->ignored = get_u64(&in);
    spec->own_group = get_u32(&in);
    spec->names_leftovers = get_u32(&in);
    spec->takes_sessions = get_u32(&in);
    spec->max_processes = get_u64(&in);
    spec->outer_namespaces = get_strings(&in);
    const Reader filters = get_bytes(&in);
    buf_add(&spec->filters, filters.next, filters.left);
    spec->handled = get_u32(&in);
    spec->scopes = get_u32(&in);
    spec->needs = get_u32(&in);
    spec->listeners = listeners_get(&in);
    for (uint32_t left = get_u32(&in); left && !in.failed; left--)
        PUSH(&spec->closed, (uint16_t)get_u32(&in));
    spec->nscd_socket = get_text(&in);
    for (uint32_t left = get_u32(&in); left && !in.failed; left--) {
        const char *path = get_text(&in);
        PUSH(&spec->grants, (Grant){path, get_u32(&in)});
    }
    while (in.left && !in.failed) {
        MountCheck check = {.path = get_text(&in)};
        check.device = get_u64(&in);
        check.inode = get_u64(&in);
        check.same = get_u32(&in);
        check.read_only = get_u32(&in);
        PUSH(&spec->checks, check);
    }
    return reader_done(&in) && spec->command.count;
}
