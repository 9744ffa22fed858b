/* The site-report verb: adds up the syslog records of all users. */
#include "site_report.h"

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "seccomp/helper.h"
#include "verbs.h"

#define USAGE "site-report [FILE...] [--html] [--top N]"

/* The journal gives a record's sender with its whole command line, so a line can be much longer than a message. */
enum { ROWS_MAX = 20000, LINE_SIZE_MAX = 1024 * 1024, ACCOUNTS_KEPT = 65521, TOP_IN_TEXT = 10, TOP_IN_HTML = 25 };

const SiteTable site_tables[TABLE_COUNT] = {
    [TABLE_USERS] = {"users", "Users", "User", {"Runs", "In jobs", "Refusals", NULL}},
    [TABLE_AGENTS] = {"agents", "Agents", "Agent", {"Runs", "In jobs", NULL, "Users"}},
    [TABLE_HOSTS] = {"hosts", "Hosts", "Host", {"Runs", "In jobs", "Refusals", "Users"}},
    [TABLE_REFUSED_LAUNCHES] = {"refused_launches",
                                "Refused launches",
                                "Key and reason",
                                {NULL, NULL, "Times", "Users"}},
    [TABLE_OVERRULED] = {"overruled", "Overruled settings", "Setting and rule", {NULL, NULL, "Times", "Users"}},
    [TABLE_REFUSED_HOSTS] = {"refused_hosts", "Most refused hosts", "Host", {NULL, NULL, "Times", "Users"}},
    [TABLE_REFUSED_PATHS] = {"refused_paths", "Most refused paths", "Path", {NULL, NULL, "Times", "Users"}},
    [TABLE_REFUSALS] = {"refusals", "Refusals by kind", "Kind", {NULL, NULL, "Times", "Users"}},
    [TABLE_FALLBACKS] = {"fallbacks", "Fallbacks", "Fallback and host", {"Runs", "In jobs", NULL, "Users"}},
    [TABLE_BACKENDS] = {"backends", "Back ends", "Back end", {"Runs", "In jobs", NULL, "Users"}},
    [TABLE_NETWORKS] = {"networks", "Network modes", "Mode", {"Runs", "In jobs", NULL, "Users"}},
    [TABLE_VERSIONS] = {"versions", "Versions", "Version", {"Runs", "In jobs", NULL, "Users"}},
};

char *site_time_text(uint64_t digits)
{
    AUTO_FREE char *all = format("%014" PRIu64, digits);
    return format("%.4s-%.2s-%.2sT%.2s:%.2s:%.2sZ", all, all + 4, all + 6, all + 8, all + 10, all + 12);
}

size_t site_rows(const SiteReport *report, TableId id)
{
    return MIN(report->top, report->summary->tables[id].count);
}

/* A directory server would otherwise be asked for each record. */
static const char *name_of_uid(uint32_t uid)
{
    static struct {
        bool is_known;
        uint32_t uid;
        char *name;
    } accounts[ACCOUNTS_KEPT];
    __typeof__(&accounts[0]) slot = &accounts[uid % ACCOUNTS_KEPT];
    if (!slot->is_known || slot->uid != uid) {
        const struct passwd *account = getpwuid(uid);
        free(slot->name);
        slot->name = account ? xstrdup(account->pw_name) : NULL;
        slot->uid = uid;
        slot->is_known = true;
    }
    return slot->name;
}

static void read_input(Summary *summary, const char *path)
{
    const bool is_stdin = equal(path, "-");
    FILE *file = is_stdin ? stdin : fopen(path, "re");
    Error error;
    if (!file)
        die("cannot read %s: %s; %s", path, strerror(errno),
            errno == EACCES ? "a system's logs are usually for root and the group adm" : "check the name");
    if (!summary_read(summary, file, LINE_SIZE_MAX, &error))
        die("cannot read %s: %s", is_stdin ? "standard input" : path, error.text);
    if (!is_stdin)
        (void)fclose(file);
}

static SiteTotals totals_of(const Summary *summary)
{
    const uint64_t(*sums)[FIGURE_COUNT] = summary->sums;
    SiteTotals totals = {0};
    PUSH(&totals, (SiteTotal){"runs", "Runs", sums[TABLE_USERS][FIGURE_RUNS]});
    PUSH(&totals, (SiteTotal){"job_runs", "Runs in jobs", sums[TABLE_USERS][FIGURE_JOB_RUNS]});
    PUSH(&totals, (SiteTotal){"users", "Users", summary->tables[TABLE_USERS].count});
    PUSH(&totals, (SiteTotal){"hosts", "Hosts", summary->tables[TABLE_HOSTS].count});
    PUSH(&totals, (SiteTotal){"refusals", "Refusals", sums[TABLE_REFUSALS][FIGURE_TIMES]});
    PUSH(&totals, (SiteTotal){"refused_launches", "Refused launches", sums[TABLE_REFUSED_LAUNCHES][FIGURE_TIMES]});
    PUSH(&totals, (SiteTotal){"overruled", "Overruled settings", sums[TABLE_OVERRULED][FIGURE_TIMES]});
    PUSH(&totals, (SiteTotal){"fallbacks", "Fallbacks",
                              sums[TABLE_FALLBACKS][FIGURE_RUNS] + sums[TABLE_FALLBACKS][FIGURE_JOB_RUNS]});
    return totals;
}

static void add_note(Strings *notes, uint64_t count, const char *what, const char *advice)
{
    if (count)
        strings_take(notes, format("%s: %" PRIu64 ".%s%s", what, count, *advice ? " " : "", advice));
}

static Strings notes_on(const Summary *summary)
{
    const uint64_t *lines = summary->lines;
    Strings notes = {0};
    strings_take(&notes, format("Records: %" PRIu64 ". Damaged lines, skipped: %" PRIu64
                                ". Other programs' lines: %" PRIu64 ".",
                                summary->records, lines[LINE_DAMAGED], lines[LINE_OTHER]));
    if (!summary->records)
        strings_add(&notes, "Records need AUDIT_SYSLOG = true. They go to authpriv, which is usually in "
                            "/var/log/auth.log or /var/log/secure.");
    add_note(&notes, summary->records - summary->verified, "Records that any user could have forged",
             "Only journalctl -o json proves the sender.");
    add_note(&notes, summary->mismatched, "Records that claim to be another user's",
             "They are counted for their real sender.");
    add_note(&notes, lines[LINE_WITHHELD], "Long messages that journalctl left out", "Give it --all.");
    add_note(&notes, lines[LINE_DROPPED], "Notices that a rate limit has dropped messages", "Records may be missing.");
    for (TableId id = 0; id < TABLE_COUNT; id++)
        if (summary->tables[id].has_forgotten)
            strings_take(&notes,
                         format("%s: over %d different names. Rare ones are left out, and counts may be too low.",
                                site_tables[id].title, ROWS_MAX));
    if (summary->users_of_rows.count == summary->users_of_rows.most)
        strings_add(&notes,
                    "There are too many different names to count each row's users, so those counts may be too low.");
    return notes;
}

static char *period_of(const Summary *summary)
{
    AUTO_FREE char *first = site_time_text(summary->first), *last = site_time_text(summary->last);
    return summary->records ? format("%.10s %.5s to %.10s %.5s UTC", first, first + 11, last, last + 11)
                            : xstrdup("no records");
}

static size_t top_from(const char *text, size_t usual)
{
    uint64_t top = usual;
    if (text && (!parse_unsigned(text, UINT32_MAX, &top) || !top))
        die("--top takes the number of rows to show in each table, such as 50, not '%s'", text);
    return top;
}

int verb_site_report(int argc, char **argv)
{
    const bool html = take_flag(&argc, argv, "--html");
    const char *top = take_value(&argc, argv, "--top");
    Strings paths;
    const Options options = verb_options(argc, argv, SIZE_MAX, &paths, USAGE);
    if (html && options.json)
        die("choose one of --html and --json");
    if (!paths.count && isatty(STDIN_FILENO))
        die("name a syslog file, or pipe in the journal: journalctl -t agent-sandbox --all -o json | agent-sandbox-ctl "
            "site-report");
    if (!paths.count)
        strings_add(&paths, "-");
    static Summary summary;
    static SiteReport report = {.summary = &summary};
    report.top = top_from(top, options.json ? ROWS_MAX : html ? TOP_IN_HTML : TOP_IN_TEXT);
    report.has_colour = wants_colour(STDOUT_FILENO);
    summary = summary_new(ROWS_MAX);
    summary.name_of_uid = name_of_uid;
    summary.agents = shipped_names("profiles/agents");
    /* Root reads here what any user wrote. Looking up a uid may need a socket. */
    confine_network_helper("site-report", "");
    FOR_EACH (path, &paths)
        read_input(&summary, *path);
    for (TableId id = 0; id < TABLE_COUNT; id++)
        tally_sort(&summary.tables[id]);
    report.totals = totals_of(&summary);
    report.period = period_of(&summary);
    report.notes = notes_on(&summary);
    (html ? site_print_html : options.json ? site_print_json : site_print_text)(&report);
    return 0;
}
