#include "slurm/ticket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"

/*
 * Version 2 appends the routes and the names of their keys, version 3 the jail, the role and the draft, and version 4
 * the variables that were shown.
 */
enum { TICKET_FORMAT = 4, TICKET_MAX = 64 * 1024 * 1024, LABEL_MAX = 32 * 1024 };

static bool is_known(uint32_t version)
{
    return version >= 1 && version <= TICKET_FORMAT;
}

static void put_buf(Buf *out, const Buf *buf)
{
    put_bytes(out, buf->data ? buf->data : "", buf->size);
}

void label_decode(Reader *in, Label *label)
{
    label->command = get_text(in);
    label->job_name = get_text(in);
    for (size_t i = 0; i < COUNT(label->streams); i++)
        label->streams[i] = get_text(in);
}

void label_encode(const Label *label, Buf *out)
{
    put_text(out, label->command);
    put_text(out, label->job_name);
    for (size_t i = 0; i < COUNT(label->streams); i++)
        put_text(out, label->streams[i]);
}

void label_free(Label *label)
{
    free(label->command);
    free(label->job_name);
    for (size_t i = 0; i < COUNT(label->streams); i++)
        free(label->streams[i]);
}

void payload_encode(const Payload *payload, Buf *out)
{
    label_encode(&payload->label, out);
    put_u32(out, payload->batch);
    put_u32(out, payload->append);
    put_u32(out, payload->login);
    put_u32(out, payload->umask);
    put_text(out, payload->dir);
    put_strings(out, &payload->env);
    put_strings(out, &payload->command);
    put_buf(out, &payload->script);
}

void payload_decode(Reader *in, Payload *payload)
{
    label_decode(in, &payload->label);
    payload->batch = get_u32(in);
    payload->append = get_u32(in);
    payload->login = get_u32(in);
    payload->umask = get_u32(in);
    payload->dir = get_text(in);
    payload->env = get_strings(in);
    payload->command = get_strings(in);
    payload->script = get_buf(in);
}

bool ticket_write(const char *path, const Ticket *ticket)
{
    AUTO_BUF Buf out = {0};
    put_u32(&out, TICKET_FORMAT);
    payload_encode(&ticket->payload, &out);
    put_buf(&out, &ticket->spec.policy);
    put_text(&out, ticket->spec.session);
    put_text(&out, ticket->spec.ledger);
    put_text(&out, ticket->spec.last_resort);
    put_strings(&out, &ticket->spec.toolchain_env);
    put_strings(&out, &ticket->spec.routes);
    put_strings(&out, &ticket->spec.key_names);
    put_text(&out, ticket->spec.jail);
    put_u32(&out, ticket->spec.role);
    put_text(&out, ticket->spec.draft);
    put_strings(&out, &ticket->spec.earlier_jails);
    put_strings(&out, &ticket->spec.shown);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    /* NFS reports a full quota only at the close. */
    return fd >= 0 && write_all(fd, out.data, out.size) && close(take_fd(&fd)) == 0;
}

bool ticket_read(const char *path, Ticket *ticket, struct timespec *made)
{
    AUTO_CLOSE const int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_BUF Buf bytes = {0};
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || !read_all(fd, TICKET_MAX, &bytes))
        return false;
    *made = status.st_mtim;
    Reader in = reader_of(bytes.data, bytes.size);
    const uint32_t version = get_u32(&in);
    payload_decode(&in, &ticket->payload);
    ticket->spec.policy = get_buf(&in);
    ticket->spec.session = get_text(&in);
    ticket->spec.ledger = get_text(&in);
    ticket->spec.last_resort = get_text(&in);
    ticket->spec.toolchain_env = get_strings(&in);
    ticket->spec.routes = version >= 2 ? get_strings(&in) : (Strings){0};
    ticket->spec.key_names = version >= 2 ? get_strings(&in) : (Strings){0};
    ticket->spec.jail = version >= 3 ? get_text(&in) : ticket->spec.session;
    ticket->spec.role = version >= 3 ? (JailRole)get_u32(&in) : ticket->payload.batch ? JAIL_BUILDS : JAIL_IF_THERE;
    ticket->spec.draft = version >= 3 ? get_text(&in) : "";
    ticket->spec.earlier_jails = version >= 3 ? get_strings(&in) : (Strings){0};
    ticket->spec.shown = version >= 4 ? get_strings(&in) : (Strings){0};
    errno = EBADMSG;
    return is_known(version) && reader_done(&in);
}

bool ticket_read_label(const char *path, Label *label)
{
    AUTO_CLOSE const int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    char head[LABEL_MAX];
    const ssize_t size = fd < 0 ? -1 : read(fd, head, sizeof head);
    if (size < 0)
        return false;
    Reader in = reader_of(head, (size_t)size);
    const bool known = is_known(get_u32(&in));
    label_decode(&in, label);
    errno = EBADMSG;
    return known && !in.failed;
}

char *holder_refusal_path(const char *ticket_dir, const char *job, const char *jail)
{
    return format("%s/" TICKET_OF_OTHER "%lu-%s.unheld", ticket_dir, strtoul(job, NULL, 10), jail);
}
