#include "slurm/roster.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "slurm/site.h"

/* The fields of a file's name, which commas separate. */
enum { FIELD_ADDRESS, FIELD_JOB, FIELD_PID, FIELD_HOST, FIELD_NODE, FIELD_REAL };

char *roster_dir(const char *session)
{
    AUTO_FREE char *state = slurm_state_dir();
    return format("%s/fabric/%s.v2", state, session);
}

char *member_file(const char *roster, const Member *member)
{
    Buf path = {0};
    buf_format(&path, "%s/%u,%u,%u,%s,%s", roster, member->address, member->job, member->pid, member->host,
               member->node);
    for (size_t i = 0; i < INTERFACES_MAX && member->real[i]; i++)
        buf_format(&path, ",%u", member->real[i]);
    return buf_take(&path);
}

static bool read_number(const char *text, uint32_t *number)
{
    uint64_t wide = 0;
    const bool valid = parse_unsigned(text, UINT32_MAX, &wide);
    *number = (uint32_t)wide;
    return valid;
}

static bool read_text_field(const char *text, char *field, size_t size)
{
    return (size_t)snprintf(field, size, "%s", text) < size;
}

bool member_parse(const char *file_name, Member *member)
{
    AUTO_STRINGS Strings fields = split(file_name, ",");
    *member = (Member){0};
    bool valid = fields.count >= FIELD_REAL && fields.count <= FIELD_REAL + INTERFACES_MAX &&
                 read_number(fields.items[FIELD_ADDRESS], &member->address) &&
                 read_number(fields.items[FIELD_JOB], &member->job) &&
                 read_number(fields.items[FIELD_PID], &member->pid) &&
                 read_text_field(fields.items[FIELD_HOST], member->host, sizeof member->host) &&
                 read_text_field(fields.items[FIELD_NODE], member->node, sizeof member->node);
    for (size_t i = FIELD_REAL; valid && i < fields.count; i++)
        valid = read_number(fields.items[i], &member->real[i - FIELD_REAL]);
    return valid;
}

Members roster_list(const char *roster)
{
    AUTO_STRINGS Strings names = {0};
    Members members = {0};
    Member member;
    if (list_dir(AT_FDCWD, roster, &names))
        FOR_EACH (name, &names)
            if (member_parse(*name, &member))
                PUSH(&members, member);
    return members;
}

static bool same_first_label(const char *a, const char *b)
{
    const size_t length = strcspn(a, ".");
    return length == strcspn(b, ".") && strncasecmp(a, b, length) == 0;
}

bool member_is_called(const Member *member, const char *name)
{
    return same_first_label(member->host, name) || same_first_label(member->node, name);
}

bool member_has_real(const Member *member, uint32_t address)
{
    for (size_t i = 0; i < INTERFACES_MAX; i++)
        if (address && member->real[i] == address)
            return true;
    return false;
}

/* Another jail removes the directory along with the last file, so making it may need several tries. */
bool roster_add(const char *file, const Contact *contact)
{
    AUTO_FREE char *text = format("%u %s %s\n", contact->port, contact->call, contact->reply);
    AUTO_FREE char *dir = path_parent(file), *fresh = format("%s/.%s", dir, path_name(file));
    for (int tries = 5; tries; tries--) {
        AUTO_CLOSE int fd = make_dirs(dir, 0700) ? open(fresh, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
        if (fd >= 0)
            return write_all(fd, text, strlen(text)) && close(take_fd(&fd)) == 0 && rename(fresh, file) == 0;
    }
    return false;
}

void roster_remove(const char *file)
{
    AUTO_FREE char *dir = path_parent(file);
    if (unlink(file) == 0)
        (void)rmdir(dir); /* fails while others are listed */
}

bool contact_read(const char *file, Contact *contact)
{
    AUTO_FREE char *text = read_text(AT_FDCWD, file);
    AUTO_STRINGS Strings words = split(text, " \n");
    *contact = (Contact){0};
    return words.count == 3 && port_parse(words.items[0], &contact->port) &&
           read_text_field(words.items[1], contact->call, sizeof contact->call) &&
           read_text_field(words.items[2], contact->reply, sizeof contact->reply);
}
