#include "site/summary.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/path.h"

enum { USERS_PER_ROW = 50, TEXT_SIZE = TALLY_DETAIL_MAX + 2 };

#define UNKNOWN "(unknown)"
#define NONE "(none)"

/* One record, and who it is counted for. */
typedef struct {
    Summary *summary;
    const Line *line;
    const char *user, *host;
    uint64_t user_hash;
} Use;

Summary summary_new(size_t most_rows)
{
    Summary summary = {.users_of_rows = seen_new(most_rows * USERS_PER_ROW)};
    for (TableId id = 0; id < TABLE_COUNT; id++)
        summary.tables[id] = tally_new(most_rows);
    return summary;
}

void summary_free(Summary *summary)
{
    for (TableId id = 0; id < TABLE_COUNT; id++)
        tally_free(&summary->tables[id]);
    free(summary->users_of_rows.slots);
    strings_free(&summary->agents);
}

static const char *field(const Use *use, FieldId id)
{
    return member_text(&use->line->fields[id]);
}

static const char *or_else(const char *text, const char *otherwise)
{
    return *text ? text : otherwise;
}

static void count(const Use *use, TableId id, FigureId figure, const char *name, const char *detail)
{
    Summary *summary = use->summary;
    TallyRow *row = tally_row(&summary->tables[id], or_else(name, UNKNOWN), detail);
    const bool is_new_user = id != TABLE_USERS && seen_add(&summary->users_of_rows, row->hash ^ use->user_hash);
    row->figures[FIGURE_USERS] = MAX(row->figures[FIGURE_USERS] + is_new_user, 1);
    row->figures[figure] += use->line->times;
    row->last = MAX(row->last, use->line->time);
    summary->sums[id][figure] += use->line->times;
}

static const char *agent_of(const Use *use)
{
    if (use->line->fields[FIELD_AGENT].kind != MEMBER_ABSENT)
        return or_else(field(use, FIELD_AGENT), NONE);
    const char *command = path_name(member_first_text(&use->line->fields[FIELD_COMMAND]));
    return strings_have(&use->summary->agents, command) ? command : NONE;
}

/* 0.1.0 told of a fallback only in a warning. */
static const char *wanted_by_warning(const Use *use, FieldId got)
{
    static const struct {
        FieldId got;
        const char *wanted, *warning;
    } known[] = {{FIELD_BACKEND, "bwrap", "\"bwrap cannot be used ("},
                 {FIELD_NETWORK, "filtered", "\"the filtered network cannot be had here ("},
                 {FIELD_NETWORK, "proxied", "\"the proxied network cannot be had here ("},
                 {FIELD_NETWORK, "isolated", "\"the isolated network cannot be had here ("}};
    const Member *warnings = &use->line->fields[FIELD_WARNINGS];
    for (size_t i = 0; i < COUNT(known) && warnings->kind == MEMBER_LIST; i++)
        if (known[i].got == got && memmem(warnings->start, warnings->size, known[i].warning, strlen(known[i].warning)))
            return known[i].wanted;
    return "";
}

static void count_fallback(const Use *use, FigureId figure, FieldId got, FieldId asked, const char *what)
{
    char text[TEXT_SIZE];
    const char *wanted = use->line->fields[asked].kind ? field(use, asked) : wanted_by_warning(use, got);
    if (*wanted && snprintf(text, sizeof text, "%s %s in place of %s", what, field(use, got), wanted) > 0)
        count(use, TABLE_FALLBACKS, figure, text, or_else(use->host, UNKNOWN));
}

static void count_start(const Use *use)
{
    const FigureId figure = use->line->is_in_job ? FIGURE_JOB_RUNS : FIGURE_RUNS;
    count(use, TABLE_USERS, figure, use->user, "");
    count(use, TABLE_AGENTS, figure, agent_of(use), "");
    count(use, TABLE_HOSTS, figure, use->host, "");
    count(use, TABLE_BACKENDS, figure, field(use, FIELD_BACKEND), "");
    count(use, TABLE_NETWORKS, figure, field(use, FIELD_NETWORK), "");
    count(use, TABLE_VERSIONS, figure, field(use, FIELD_VERSION), "");
    count_fallback(use, figure, FIELD_BACKEND, FIELD_BACKEND_WANTED, "back end");
    count_fallback(use, figure, FIELD_NETWORK, FIELD_NETWORK_WANTED, "network");
}

static void count_path(const Use *use, const char *path)
{
    if (*path)
        count(use, TABLE_REFUSED_PATHS, FIGURE_TIMES, path, "");
}

/* Of a URL or HOST:PORT. A bare IPv6 address has several colons, and no port. */
static void count_host(const Use *use, const char *place)
{
    char host[TEXT_SIZE];
    const char *scheme = strstr(place, "://"), *start = scheme ? scheme + strlen("://") : place;
    const bool is_bare = strchr(start, ':') != strrchr(start, ':'), has_brackets = *start == '[';
    const size_t size = strcspn(start + has_brackets, has_brackets ? "]" : is_bare ? "" : ":");
    if (size && snprintf(host, sizeof host, "%.*s", (int)MIN(size, sizeof host), start + has_brackets) > 0)
        count(use, TABLE_REFUSED_HOSTS, FIGURE_TIMES, host, "");
}

static void count_overruled(const Use *use)
{
    char setting[TEXT_SIZE], rule[TEXT_SIZE];
    const char *asked = field(use, FIELD_ASKED);
    if (snprintf(setting, sizeof setting, "%s%s%s", field(use, FIELD_KEY), *asked ? " = " : "", asked) >= 0 &&
        snprintf(rule, sizeof rule, "%s (%s)", field(use, FIELD_RULE), field(use, FIELD_ORIGIN)) >= 0)
        count(use, TABLE_OVERRULED, FIGURE_TIMES, setting, rule);
    count_path(use, field(use, FIELD_PATH));
}

static void count_launch(const Use *use)
{
    count(use, TABLE_REFUSED_LAUNCHES, FIGURE_TIMES, or_else(field(use, FIELD_KEY), "(no key)"),
          field(use, FIELD_REASON));
    count_path(use, field(use, FIELD_PATH));
}

static void count_connection(const Use *use)
{
    count_host(use, or_else(field(use, FIELD_HOST), or_else(field(use, FIELD_ADDRESS), field(use, FIELD_UPSTREAM))));
}

/* The rule is an option with its value, which is quoted as for a shell. */
static void count_wish(const Use *use)
{
    const char *option = field(use, FIELD_RULE), *space = strchr(option, ' ');
    if (!space)
        return;
    const bool is_quoted = space[1] == '\'' && strlen(space) > 2;
    AUTO_FREE char *value = xstrndup(space + 1 + is_quoted, strlen(space + 1) - (is_quoted ? 2 : 0));
    if (starts_with(option, "--ro ") || starts_with(option, "--rw "))
        count_path(use, value);
    else if (starts_with(option, "--allow-host "))
        count_host(use, value);
}

static void count_refusal(const Use *use, const char *event)
{
    static const struct {
        const char *event, *kind;
        void (*count)(const Use *use);
    } kinds[] = {{"network", "network", count_connection},
                 {"credential", "credential", count_connection},
                 {"refused", "launch", count_launch},
                 {"grant", "grant", count_wish},
                 {"request", "request", count_wish}};
    const char *kind = event;
    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (equal(event, kinds[i].event)) {
            kind = kinds[i].kind;
            kinds[i].count(use);
        }
    }
    count(use, TABLE_REFUSALS, FIGURE_TIMES, kind, "");
    count(use, TABLE_USERS, FIGURE_TIMES, use->user, "");
    count(use, TABLE_HOSTS, FIGURE_TIMES, use->host, "");
}

/* The journal has the sender's uid from the kernel, so it wins over the name in the message. */
static const char *sender_of(Summary *summary, const Line *line, char unnamed[TEXT_SIZE])
{
    uint64_t uid;
    if (!parse_unsigned(line->uid, UINT32_MAX, &uid))
        return line->user;
    const char *name = summary->name_of_uid((uint32_t)uid);
    summary->verified += line->times;
    summary->mismatched += name && !equal(name, line->user) ? line->times : 0;
    snprintf(unnamed, TEXT_SIZE, "uid %u", (unsigned)uid);
    return name ? name : unnamed;
}

void summary_add(Summary *summary, const Line *line)
{
    char unnamed[TEXT_SIZE];
    Use use = {summary, line, sender_of(summary, line, unnamed), line->host, 0};
    const char *event = field(&use, FIELD_EVENT);
    /* In other records `host` is the far end. */
    if (equal(event, "start") || equal(event, "refused"))
        use.host = or_else(use.host, field(&use, FIELD_HOST));
    use.user_hash = siphash(summary->tables[TABLE_USERS].key, use.user, strnlen(use.user, TALLY_NAME_MAX));
    summary->records += line->times;
    summary->first = summary->first ? MIN(summary->first, line->time) : line->time;
    summary->last = MAX(summary->last, line->time);
    if (equal(event, "start"))
        count_start(&use);
    else if (equal(event, "overruled"))
        count_overruled(&use);
    else if (equal(event, "mail") || equal(field(&use, FIELD_DECISION), "denied"))
        count_refusal(&use, event);
}
