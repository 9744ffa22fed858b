#include "push.h"

#include <stdlib.h>
#include <sys/param.h>

#include "remote/protocol.h"

#define HEX "0123456789abcdef"

enum { LENGTH_SIZE = 4, PACKET_MAX = 65520, SHA1_DIGITS = 40, SHA256_DIGITS = 64, NAME_MAX_SIZE = 1024 };
/* What fits into a packet of the smaller kind of side band. */
enum { BAND_DATA_MAX = 995, REFS_LOGGED = 10 };

static bool is_object_id(const char *text)
{
    const size_t length = strspn(text, HEX);
    return !text[length] && (length == SHA1_DIGITS || length == SHA256_DIGITS);
}

static void read_capabilities(const char *text, Push *push)
{
    AUTO_STRINGS Strings words = split(text, " \n");
    push->wants_report = strings_have(&words, "report-status") || strings_have(&words, "report-status-v2");
    push->has_sideband = strings_have(&words, "side-band-64k") || strings_have(&words, "side-band");
    push->has_options = strstr(text, "push-options");
}

/* OLD NEW NAME, with one space between them and nothing else. */
static bool read_update(char *line, Push *push)
{
    const char *old = strsep(&line, " "), *new = strsep(&line, " ");
    if (!line || !is_object_id(old) || !is_object_id(new) || strlen(old) != strlen(new) ||
        strlen(line) > NAME_MAX_SIZE || !ref_name_valid(line))
        return false;
    PUSH(&push->updates, (RefUpdate){xstrdup(line), !new[strspn(new, "0")]});
    return true;
}

/* A signed push is always refused. Its commands are read only so that the refusal can name them. */
static bool read_packet(const char *bytes, size_t size, Push *push)
{
    size -= size && bytes[size - 1] == '\n';
    AUTO_FREE char *line = xstrndup(bytes, size);
    const size_t length = strlen(line);
    if (length < size) {
        AUTO_FREE char *capabilities = xstrndup(bytes + length + 1, size - length - 1);
        if (push->updates.count || push->is_signed || length + 1 + strlen(capabilities) != size)
            return false;
        read_capabilities(capabilities, push);
    }
    if (starts_with(line, "shallow ") && !push->is_signed)
        return length == size && is_object_id(line + strlen("shallow "));
    push->is_signed |= equal(line, "push-cert");
    return read_update(line, push) || push->is_signed;
}

Parse push_parse(const char *bytes, size_t size, Push *push)
{
    while (size - push->size >= LENGTH_SIZE) {
        char digits[LENGTH_SIZE + 1] = "";
        memcpy(digits, bytes + push->size, LENGTH_SIZE);
        const size_t length = strtoul(digits, NULL, 16);
        if (strspn(digits, HEX) != LENGTH_SIZE || (length && length <= LENGTH_SIZE) || length > PACKET_MAX ||
            push->size + length > PUSH_HEAD_MAX)
            return PARSE_BAD;
        if (!length) {
            push->size += LENGTH_SIZE;
            return PARSE_DONE;
        }
        if (size - push->size < length)
            break;
        if (!read_packet(bytes + push->size + LENGTH_SIZE, length - LENGTH_SIZE, push))
            return PARSE_BAD;
        push->size += length;
    }
    return PARSE_MORE;
}

void push_free(Push *push)
{
    FOR_EACH (update, &push->updates)
        free(update->name);
    free(push->updates.items);
    *push = (Push){0};
}

/* A push option can tell a server such as GitLab to merge into another branch. */
static bool has_plain_form(const Push *push, Error *why)
{
    if (push->is_signed)
        return fail(why, "signed pushes are not relayed; push without --signed");
    return !push->has_options || fail(why, "push options are not relayed, as they can change other branches; "
                                           "push without --push-option");
}

static bool update_is_allowed(const RefUpdate *update, const Strings *branches, bool can_ask, Error *why, Error *fix)
{
    *fix->text = '\0';
    if (update->deletes)
        return fail(why, "a jail may not delete %s; the user can do that outside", update->name);
    if (ref_is_covered(branches, update->name))
        return true;
    AUTO_FREE char *advice = how_to_allow("--git-push", ref_as_pattern(update->name), can_ask);
    fail(fix, "%s", advice);
    return fail(why, "GIT_PUSH does not cover %s", update->name);
}

bool push_is_allowed(const Push *push, const Strings *branches, bool can_ask, Error *why, Error *fix)
{
    *fix->text = '\0';
    if (!has_plain_form(push, why))
        return false;
    FOR_EACH (update, &push->updates)
        if (!update_is_allowed(update, branches, can_ask, why, fix))
            return false;
    return true;
}

static void add_packet(Buf *out, const char *text)
{
    buf_format(out, "%04zx%s", strlen(text) + LENGTH_SIZE, text);
}

void push_report(const Push *push, const Strings *branches, bool can_ask, Buf *out)
{
    AUTO_BUF Buf report = {0};
    add_packet(&report, "unpack ok\n");
    FOR_EACH (update, &push->updates) {
        Error why, fix = {""};
        if (has_plain_form(push, &why) && update_is_allowed(update, branches, can_ask, &why, &fix))
            fail(&why, "not pushed, because another ref was refused");
        AUTO_FREE char *line =
            format("ng %s agent-sandbox: %s%s%s\n", update->name, why.text, *fix.text ? ". " : "", fix.text);
        add_packet(&report, line);
    }
    buf_text(&report, "0000");
    if (!push->has_sideband) {
        buf_add(out, report.data, report.size);
        return;
    }
    for (size_t at = 0; at < report.size; at += BAND_DATA_MAX) {
        const size_t size = MIN((size_t)BAND_DATA_MAX, report.size - at);
        buf_format(out, "%04zx\1", size + LENGTH_SIZE + 1);
        buf_add(out, report.data + at, size);
    }
    buf_text(out, "0000");
}

char *push_summary(const Push *push)
{
    Buf text = {0};
    for (size_t i = 0; i < push->updates.count && i < REFS_LOGGED; i++)
        buf_format(&text, "%s%s%s", i ? " " : "", push->updates.items[i].deletes ? ":" : "",
                   push->updates.items[i].name);
    if (push->updates.count > REFS_LOGGED)
        buf_format(&text, " and %zu more", push->updates.count - REFS_LOGGED);
    return buf_take(&text);
}
