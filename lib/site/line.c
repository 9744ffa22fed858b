#include "site/line.h"

#include <stdlib.h>

#include "state/syslog.h"

/* A daemon that cuts messages at 1024 bytes, the least that is usual, leaves this much of a record. */
enum { RECORD_HEAD_MIN = 800 };
/* A sender can write a count of repeats itself, so one line must not be able to overflow a sum. */
enum { REPEATS_MAX = 100000 };
enum { HEADER_WORDS_MAX = 7 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define LAST_REPEATED "last message repeated "

static const char *const field_names[FIELD_COUNT] = {[FIELD_TIME] = "time",
                                                     [FIELD_EVENT] = "event",
                                                     [FIELD_DECISION] = "decision",
                                                     [FIELD_VERSION] = "version",
                                                     [FIELD_HOST] = "host",
                                                     [FIELD_ADDRESS] = "address",
                                                     [FIELD_UPSTREAM] = "upstream",
                                                     [FIELD_AGENT] = "agent",
                                                     [FIELD_COMMAND] = "command",
                                                     [FIELD_BACKEND] = "backend",
                                                     [FIELD_BACKEND_WANTED] = "backend_wanted",
                                                     [FIELD_NETWORK] = "network",
                                                     [FIELD_NETWORK_WANTED] = "network_wanted",
                                                     [FIELD_WARNINGS] = "warnings",
                                                     [FIELD_KEY] = "key",
                                                     [FIELD_ASKED] = "asked",
                                                     [FIELD_RULE] = "rule",
                                                     [FIELD_ORIGIN] = "origin",
                                                     [FIELD_PATH] = "path",
                                                     [FIELD_REASON] = "reason"};

static bool take(char **at, const char *prefix)
{
    const bool is_there = starts_with(*at, prefix);
    *at += is_there ? strlen(prefix) : 0;
    return is_there;
}

/* Ends the next word with a NUL, and moves past the spaces after it. */
static char *take_word(char **at)
{
    char *word = *at, *end = strchrnul(word, ' ');
    *at = end + strspn(end, " ");
    *end = '\0';
    return word;
}

/* 0 if the text is no time. */
static uint64_t time_digits(const char *text)
{
    uint64_t digits = 0;
    for (const char *form = "0000-00-00T00:00:00"; *form; form++, text++) {
        if (*form == '0' ? *text < '0' || *text > '9' : *text != *form)
            return 0;
        digits = *form == '0' ? digits * 10 + (uint64_t)(*text - '0') : digits;
    }
    return digits;
}

static bool take_repeats(char **at, Line *line)
{
    return parse_unsigned(take_word(at), REPEATS_MAX, &line->times) && line->times && take(at, "times");
}

/* What may follow a record is the bracket of a repeat, or the sender's properties that rsyslog can append. */
static LineKind read_record(char *json, Line *line)
{
    char *end = json;
    const bool is_whole = members_pick(&end, field_names, FIELD_COUNT, line->fields);
    const bool is_sound = is_whole ? !end[strspn(end, " ]")] || starts_with(end, " @[") : end - json >= RECORD_HEAD_MIN;
    line->time = time_digits(member_text(&line->fields[FIELD_TIME]));
    return is_sound && line->time && *member_text(&line->fields[FIELD_EVENT]) ? LINE_RECORD : LINE_DAMAGED;
}

/* A user's name may hold spaces. A later version may add NAME=VALUE words. */
static LineKind read_our_message(char *at, Line *line)
{
    if (take(&at, "message repeated ") && !(take_repeats(&at, line) && take(&at, ": [")))
        return LINE_DAMAGED;
    at += strspn(at, " ");
    char *run = take(&at, "user=") ? strstr(at, " run=") : NULL;
    if (!run || run == at)
        return LINE_DAMAGED;
    line->user = at;
    *run = '\0';
    for (at = run + 1; *at != '{';) {
        if (starts_with(at, SYSLOG_CONTINUED))
            return LINE_CONTINUED;
        const char *word = take_word(&at);
        if (!strchr(word, '='))
            return LINE_DAMAGED;
        line->is_in_job |= starts_with(word, "job=");
    }
    return read_record(at, line);
}

static LineKind read_message(const char *program, char *message, Line *line)
{
    take(&message, BYTE_ORDER_MARK);
    if (take(&message, LAST_REPEATED))
        return take_repeats(&message, line) ? LINE_REPEAT : LINE_DAMAGED;
    if (equal(program, SYSLOG_TAG))
        return read_our_message(message, line);
    const bool has_dropped = starts_with(program, "rsyslogd")
                                 ? strstr(message, "due to rate-limiting") != NULL
                                 : equal(program, "systemd-journald") && starts_with(message, "Suppressed ");
    return has_dropped ? LINE_DROPPED : LINE_OTHER;
}

static LineKind read_journal_entry(char *json, Line *line)
{
    enum { MESSAGE, PROGRAM, UID, HOST, NAME_COUNT };
    static const char *const names[NAME_COUNT] = {"MESSAGE", "SYSLOG_IDENTIFIER", "_UID", "_HOSTNAME"};
    Member entry[NAME_COUNT];
    if (!members_pick(&json, names, NAME_COUNT, entry) || json[strspn(json, " ")])
        return LINE_DAMAGED;
    line->is_journal = true;
    line->uid = member_text(&entry[UID]);
    line->host = member_text(&entry[HOST]);
    const char *program = member_text(&entry[PROGRAM]);
    const bool is_withheld = entry[MESSAGE].kind == MEMBER_OTHER;
    member_bytes_to_text(&entry[MESSAGE]);
    if (entry[MESSAGE].kind != MEMBER_TEXT)
        return !equal(program, SYSLOG_TAG) ? LINE_OTHER : is_withheld ? LINE_WITHHELD : LINE_DAMAGED;
    /* The journal folds nothing, so a repeat is a sender's own claim, and may be about another sender's message. */
    const LineKind kind = read_message(program, entry[MESSAGE].start, line);
    return kind == LINE_REPEAT ? LINE_OTHER : line->times > 1 ? LINE_DAMAGED : kind;
}

/* "-", or elements in brackets, within which a backslash escapes a bracket. */
static void skip_structured_data(char **at)
{
    if (take(at, "-"))
        return;
    while (take(at, "["))
        while (**at && !take(at, "]"))
            *at += **at == '\\' && (*at)[1] ? 2 : 1;
}

/* RFC 5424, after the version: TIME HOST PROGRAM PID TYPE DATA MESSAGE */
static LineKind read_structured(char *at, Line *line)
{
    take_word(&at);
    line->host = take_word(&at);
    const char *program = take_word(&at);
    take_word(&at);
    take_word(&at);
    skip_structured_data(&at);
    return read_message(program, at + strspn(at, " "), line);
}

/*
 * TIME HOST PROGRAM[PID]: MESSAGE, with a time of any form. Only the first word that ends in a colon names the program,
 * as another program may quote anything, such as the name that a stranger gave to sshd.
 */
static LineKind read_classic(char *at, Line *line)
{
    const char *before = "";
    for (int count = 0; count < HEADER_WORDS_MAX && *at; count++) {
        line->host = count > 1 ? before : "";
        if (starts_with(at, LAST_REPEATED))
            return read_message("", at, line);
        char *word = take_word(&at);
        if (strchr(word, '"') || (starts_with(word, SYSLOG_TAG "[") && !ends_with(word, ":")))
            return strstr(word, SYSLOG_TAG "[") || strstr(word, "\"event\":") ? LINE_DAMAGED : LINE_OTHER;
        if (ends_with(word, ":")) {
            word[strcspn(word, "[:")] = '\0';
            return read_message(word, at, line);
        }
        before = word;
    }
    return LINE_OTHER;
}

static LineKind read_line(char *at, Line *line)
{
    take(&at, BYTE_ORDER_MARK);
    /* journalctl indents the further lines of a message, which its sender chose. */
    if (*at == ' ' || *at == '\t')
        return LINE_OTHER;
    if (*at == '{')
        return read_journal_entry(at, line);
    if (starts_with(at, "user=") && strstr(at, " run="))
        return read_our_message(at, line);
    if (take(&at, "<")) {
        at += strspn(at, "0123456789");
        if (take(&at, ">") && take(&at, "1 "))
            return read_structured(at, line);
    }
    return read_classic(at, line);
}

void line_parse(char *text, Line *line)
{
    *line = (Line){.host = "", .uid = "", .user = "", .times = 1};
    line->kind = read_line(text, line);
}
