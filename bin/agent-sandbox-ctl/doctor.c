/* The doctor verb: reports what this host supports, and then whether a launch really works. */
#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/json.h"
#include "base/path.h"
#include "base/process.h"
#include "base/wire.h"
#include "checkup.h"
#include "verbs.h"

enum { SURVEY_MAX = 1024 * 1024 };

typedef struct {
    const char *name, *purpose;
    const char *if_not; /* the status word to print if the check fails */
    Fact fact;
    const Strings *warnings; /* or NULL */
} Check;
typedef LIST(Check) Checks;

static void add_line(Buf *out, const Check *finding)
{
    const Fact *fact = &finding->fact;
    for (size_t i = 0; finding->warnings && i < finding->warnings->count; i++)
        buf_format(out, "%-8s%s\n", "warning", finding->warnings->items[i]);
    AUTO_FREE char *detail = escaped(fact->detail);
    buf_format(out, "%-8s%-15s%s%s%s\n", fact->works ? "ok" : finding->if_not, finding->name, finding->purpose,
               *detail ? ": " : "", detail);
    if (!fact->works)
        buf_format(out, "%23s%s\n", "", fact->fix);
}

static void add_object(Buf *out, const Check *finding)
{
    json_open(out, NULL, '{');
    json_text(out, "name", finding->name);
    json_bool(out, "works", finding->fact.works);
    json_text(out, "detail", finding->fact.detail);
    json_text(out, "mend", finding->fact.works ? NULL : finding->fact.fix);
    if (finding->warnings)
        json_strings(out, "warnings", finding->warnings);
    json_close(out, '}');
}

static _Noreturn void write_survey(const Policy *policy, int fd)
{
    messages_to(fd);
    const Host host = survey_host(policy);
    Buf bytes = {0};
    for (FactId id = 0; id < FACT_COUNT; id++) {
        put_u32(&bytes, host.facts[id].works);
        put_text(&bytes, host.facts[id].detail);
        put_text(&bytes, host.facts[id].fix);
    }
    _exit(write_all(fd, bytes.data, bytes.size) ? EXIT_SUCCESS : EXIT_OUR_FAILURE);
}

static void add_facts(Checks *findings, const Buf *survey)
{
    static const char *const purposes[FACT_COUNT] = {[FACT_BWRAP] = "the strongest back end",
                                                     [FACT_BWRAP_NET] = "the isolated network",
                                                     [FACT_OWN_MOUNTS] =
                                                         "faster launches, and a hard limit on scratch space",
                                                     [FACT_OWN_NETNS] = "the filtered and proxied networks",
                                                     [FACT_NFTABLES] = "filtering on every port",
                                                     [FACT_SECCOMP] = "system call filters",
                                                     [FACT_FIREJAIL] = "the second back end",
                                                     [FACT_LANDLOCK] = "the third back end, and socket scopes",
                                                     [FACT_SUPERVISOR] = "sockets and the proxy without namespaces"};
    Reader in = reader_of(survey->data, survey->size);
    for (FactId id = 0; id < FACT_COUNT; id++) {
        Fact fact = {.works = get_u32(&in)};
        fact.detail = get_text(&in);
        fact.fix = get_text(&in);
        PUSH(findings, (Check){fact_names[id], purposes[id], "missing", fact, NULL});
    }
}

/*
 * Surveys the host in a child process, because the survey dies on the same errors as a launch and the report must
 * continue.
 */
static bool add_survey(Checks *findings, const Policy *policy)
{
    AUTO_CLOSE const int fd = memory_file("", 0);
    AUTO_BUF Buf survey = {0};
    const pid_t pid = fork();
    if (pid == 0)
        write_survey(policy, fd);
    const int status = pid < 0 ? -1 : wait_for(pid);
    if (status < 0 || !read_back(fd, SURVEY_MAX, &survey))
        die_errno("cannot examine this host");
    if (status == 0) {
        add_facts(findings, &survey);
        return true;
    }
    AUTO_FREE char *said = WIFSIGNALED(status) ? ending_text(status) : trimmed(survey.data, survey.size);
    const Fact fact = {false, replaced(said, "agent-sandbox: ", ""),
                       "fix that, and run agent-sandbox-ctl doctor again"};
    PUSH(findings, (Check){"survey", "what this host supports", "failed", fact, NULL});
    return false;
}

/* Removes the options that must not be passed on to the trial launch. */
static void drop_other_options(int argc, char **argv)
{
    static const char *const flags[] = {"--json", "--dry-run", "--version"};
    static const char *const with_values[] = {"--project-dir", "--chdir", "--worktree", "--status-fd"};
    for (size_t i = 0; i < COUNT(flags); i++)
        while (take_flag(&argc, argv, flags[i]))
            continue;
    for (size_t i = 0; i < COUNT(with_values); i++)
        while (take_value(&argc, argv, with_values[i]))
            continue;
}

static bool has_slurm(const Policy *policy)
{
    AUTO_STRINGS Strings dirs = split(env_nonempty("PATH"), ":");
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *sbatch = path_join(*dir, "sbatch");
        if (access(sbatch, X_OK) == 0)
            return policy_choice(policy, KEY_SLURM_SCOPE) != SLURM_DISABLED;
    }
    return false;
}

static void add_schedulers(Checks *findings, const Policy *policy)
{
    const SchedulerSurvey found = survey_other_schedulers(policy);
    FOR_EACH (scheduler, &found.all) {
        if (!scheduler->sign)
            continue;
        AUTO_STRINGS Strings ports = entries_texts(&scheduler->ports);
        AUTO_FREE char *list = strings_join(&ports, " ");
        const Fact fact = {false, format("%s is not supported (found by %s)", scheduler->name, scheduler->sign),
                           format("submit its jobs yourself; jails are refused its clients, and ports %s", list)};
        PUSH(findings, (Check){"scheduler", "jobs from a jail", "refused", fact, NULL});
    }
}

/* False if the lack of syslog stops every launch. */
static bool add_syslog(Checks *findings, const Policy *policy)
{
    if (!policy_bool(policy, KEY_AUDIT_SYSLOG))
        return true;
    const bool is_required = policy->admin_set[KEY_AUDIT_SYSLOG];
    AUTO_CLOSE const int socket = unix_datagram(_PATH_LOG, false);
    const Fact fact = {socket >= 0, socket >= 0 ? "" : format(_PATH_LOG ": %s", strerror(errno)),
                       "start rsyslog or systemd-journald on this host, with a datagram socket at " _PATH_LOG
                       " that all users can write; or remove AUDIT_SYSLOG"};
    PUSH(findings, (Check){"syslog", is_required ? "the admin requires AUDIT_SYSLOG" : "for AUDIT_SYSLOG",
                           is_required ? "failed" : "missing", fact, NULL});
    return fact.works || !is_required;
}

int verb_doctor(int argc, char **argv)
{
    const bool wants_job = take_flag(&argc, argv, "--job");
    Options options = verb_options(argc, argv, 0, NULL, "doctor [--job]");
    AUTO_FREE char *here = realpath(".", NULL);
    if (!here && chdir("/") < 0)
        die_errno("cannot enter /");
    const Policy *policy = policy_anywhere(&options);
    static Checks findings;
    AUTO_STRINGS Strings warnings = {0};
    FOR_EACH (note, &policy->notes)
        strings_take(&warnings, escaped(*note));
    const bool surveyed = add_survey(&findings, policy);
    if (surveyed)
        add_schedulers(&findings, policy);
    const bool has_syslog = add_syslog(&findings, policy);
    drop_other_options(argc, argv);
    /* This comes first, as the trial launch changes how we take signals. */
    AUTO_STRINGS Strings job_warnings = {0};
    const Fact job = wants_job ? check_job(policy, argv + 1, &job_warnings) : (Fact){true, "", ""};
    const Fact helpers = check_helpers(), launch = check_launch(policy, &options, argv + 1, &warnings);
    const Fact untried = {false, "", "doctor --job submits a short one from this project"};
    if (!wants_job && !options.json && has_slurm(policy))
        PUSH(&findings, (Check){"job", "a batch job", "untried", untried, NULL});
    PUSH(&findings, (Check){"helpers", "our own programs start", "failed", helpers, NULL});
    PUSH(&findings, (Check){"launch", "with your configuration", "failed", launch, &warnings});
    if (wants_job)
        PUSH(&findings, (Check){"job", "a batch job", "failed", job, &job_warnings});

    AUTO_BUF Buf out = {0};
    buf_text(&out, options.json ? "[" : "");
    FOR_EACH (finding, &findings)
        (options.json ? add_object : add_line)(&out, finding);
    buf_text(&out, options.json ? "]\n" : "");
    print_out(&out);
    return !(surveyed && has_syslog && helpers.works && launch.works && job.works);
}
