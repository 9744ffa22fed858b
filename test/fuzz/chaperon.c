// sources: libexec/chaperon/display.c libexec/chaperon/export.c libexec/chaperon/limits.c libexec/chaperon/reports.c
// sources: libexec/chaperon/draft.c libexec/chaperon/mail.c libexec/chaperon/multi_prog.c libexec/chaperon/s*.c
// sources: libexec/chaperon/batch_id.c libexec/chaperon/filters.c
// libs: -Wl,--wrap=exit
/*
 * A whole call, with stand-ins for the stub and for Slurm. The input is four parts between form feeds: the command and
 * its words, the variables, any file that the stub reads, and whatever Slurm prints.
 */
#include <fcntl.h>
#include <netdb.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../../libexec/chaperon/submit.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "once.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct {
    const char *name;
    void (*serve)(Call *call);
} commands[] = {{"sbatch", serve_sbatch}, {"srun", serve_srun},         {"salloc", serve_salloc},
                {"squeue", serve_squeue}, {"scancel", serve_scancel},   {"scontrol", serve_scontrol},
                {"sacct", serve_sacct},   {"sacctmgr", serve_sacctmgr}, {"sstat", serve_sstat},
                {"sprio", serve_sprio},   {"sshare", serve_sshare},     {"sinfo", serve_plainly},
                {"sbcast", serve_sbcast}};

/* Written out here, so that a slip in the tables shows too. */
static const char *const never_options[] = {"--prolog",     "--epilog", "--task-prolog", "--task-epilog",
                                            "--multi-prog", "--wrap",   "--bcast",       "--export-file",
                                            "--container",  "--uid",    "--nodefile",    "--get-user-env"};
static const char *const never_variables[] = {
    "LD_PRELOAD=", "LD_LIBRARY_PATH=/project", "PATH=", "BASH_ENV=", "SLURM_CONF=", "SLURM_TASK_PROLOG="};

void tidy_keys(const Chaperon *chaperon)
{
    (void)chaperon;
}

/* Host names in what Slurm is made to print must not reach a resolver. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *req, struct addrinfo **pai)
{
    (void)name, (void)service, (void)req, (void)pai;
    return EAI_NONAME;
}

/* glibc keeps the text for an unknown number, which run_once would free. */
char *strerror(int errnum)
{
    static char text[] = "an error";
    (void)errnum;
    return text;
}

char *filter_dir_prepare(Call *call, const char *name, bool is_step)
{
    (void)call, (void)name, (void)is_step;
    return NULL;
}

char *jail_name(const Call *call, const char *job)
{
    (void)call, (void)job;
    return xstrdup("jail");
}

Strings earlier_jail_names(const Call *call)
{
    (void)call;
    return (Strings){0};
}

JailRole holder_provide(Call *call, const char *job, const char *jail)
{
    (void)call, (void)job, (void)jail;
    return JAIL_IF_THERE;
}

void holders_end(uint32_t job)
{
    (void)job;
}

static OptionTable tables[COUNT(commands)];
static Chaperon chaperon;
static const char *file_text, *slurms_text;
static char *job_program;

const OptionTable *table_of(const char *name)
{
    return equal(name, commands[1].name) ? &tables[1] : NULL;
}

void finish(Call *call, int wait_status)
{
    (void)call;
    exit(wait_status);
}

void tell(const Call *call, const char *pattern, ...)
{
    (void)call, (void)pattern;
}

void withhold(const Call *call, const char *pattern, ...)
{
    (void)call, (void)pattern;
}

void refuse(Call *call, const char *pattern, ...)
{
    char reason[256];
    va_list arguments;
    va_start(arguments, pattern);
    (void)vsnprintf(reason, sizeof reason, pattern, arguments);
    va_end(arguments);
    finish(call, 1);
}

void emit(Call *call, const char *bytes, size_t size)
{
    (void)call;
    free(xstrndup(bytes ? bytes : "", size));
}

SlurmNote ask_stub(Call *call, const SlurmNote *question)
{
    return ask_about(call, question->kind, 0, "");
}

SlurmNote ask_about(Call *call, SlurmKind kind, uint32_t number, const char *path)
{
    (void)call, (void)number;
    SlurmNote answer = {.kind = SLURM_ANSWER, .fd = -1};
    if (kind == SLURM_OPEN || kind == SLURM_PIPE)
        answer.fd = memory_file("", 0);
    buf_text(&answer.bytes, kind == SLURM_READ ? file_text : path);
    return answer;
}

const char *user_name(const Call *call)
{
    return call->chaperon->policy->user.name;
}

const char *caller_zone(const Call *call)
{
    (void)call;
    return NULL;
}

static bool starts_with_any(const char *text, const char *const *starts, size_t count)
{
    while (count && !starts_with(text, starts[count - 1]))
        count--;
    return count;
}

static bool is_ours(const char *word)
{
    return equal(word, ":") || equal(word, job_program) || equal(word, "step") || equal(word, "allocation") ||
           starts_with(word, "quoted : ") || starts_with(word, chaperon.ticket_dir);
}

/* It begins with a shell of the system's, and Slurm finds no directive in it. */
static void check_starter(const char *path)
{
    static const char *const shells[] = {"/bin/", "/usr/bin/"};
    AUTO_BUF Buf text = {0};
    Directives directives = {0};
    Error error;
    if (!read_file(AT_FDCWD, path, SIZE_MAX / 2, &text) || !directives_read(text.data, &directives, &error) ||
        directives.foreign || directives.components.count != 1 || directives.components.items->count ||
        !starts_with_any(text.data + 2 + strspn(text.data + 2, " \t"), shells, COUNT(shells)))
        abort();
}

/* Slurm is never given a program, a script or a variable of the jail's to act on. */
static void check(const Command *command)
{
    FOR_EACH (variable, &command->env)
        if (starts_with_any(*variable, never_variables, COUNT(never_variables)))
            abort();
    bool is_for_filters = false;
    FOR_EACH (word, &command->arguments) {
        is_for_filters = equal(*word, "--") || (is_for_filters && !equal(*word, ":"));
        if (command->submits && !is_for_filters &&
            (starts_with(*word, "--") ? starts_with_any(*word, never_options, COUNT(never_options)) : !is_ours(*word)))
            abort();
        if (command->submits && !is_for_filters && ends_with(*word, TICKET_SCRIPT) && **word == '/')
            check_starter(*word);
    }
}

int run_into(Call *call, Command *command, Buf *output)
{
    check(command);
    buf_text(output, slurms_text);
    if (command->on_output)
        command->on_output(call, command, output, true);
    if (command->on_tick)
        command->on_tick(call, command);
    return 0;
}

int run(Call *call, Command *command)
{
    AUTO_BUF Buf output = {0};
    return run_into(call, command, &output);
}

Strings run_for_lines(Call *call, Command *command)
{
    AUTO_BUF Buf output = {0};
    run_into(call, command, &output);
    return split(output.data, "\n");
}

static void serve(const uint8_t *data, size_t size)
{
    char *rest = xstrndup((const char *)data, size);
    const char *parts[4];
    for (size_t i = 0; i < COUNT(parts); i++)
        parts[i] = rest ? strsep(&rest, "\f") : "";
    const Strings words = split(parts[0], "\n");
    Call call = {&chaperon, .asked = {.env = split(parts[1], "\n"), .dir = xstrdup("/project")}, .fds = {-1, -1, -1}};
    file_text = parts[2];
    slurms_text = parts[3];
    for (size_t i = 0; words.count && i < COUNT(commands); i++) {
        if (!equal(commands[i].name, words.items[0]))
            continue;
        call.table = &tables[i];
        call.asked.command = words.items[0];
        strings_add_all(&call.asked.arguments, words.items + 1);
        commands[i].serve(&call);
    }
}

static void prepare(void)
{
    static const Policy policy = {.project = "/project", .user = {.name = "user", .shell = "/bin/sh"}};
    char *state = format("/dev/shm/chaperon-fuzz-%d", getpid());
    chaperon = (Chaperon){{.draft = "", .session = xstrdup("session"), .cluster = xstrdup("lab"), .state_dir = state},
                          &policy,
                          path_join(state, "ledger"),
                          path_join(state, "tickets"),
                          {0}};
    strings_add(&chaperon.wrappers, "srun");
    strings_add(&chaperon.site.writable, "+/project");
    STRINGS_ADD(&chaperon.site.allocation, "SLURM_JOB_ID=12", "SLURM_NNODES=2");
    for (size_t i = 0; i < COUNT(commands); i++)
        tables[i] = option_table_load("share/profiles/slurm", commands[i].name);
    display_start(&chaperon);
    job_program = helper_path("job");
    (void)host_name();
    /* Only a zone that is named is kept from one call to the next. */
    setenv("TZ", "UTC0", true);
    tzset();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!chaperon.policy)
        prepare();
    const int first_free = open("/dev/null", O_RDONLY);
    run_once(serve, data, size);
    close_from(first_free);
    remove_tree(AT_FDCWD, chaperon.site.state_dir);
    return 0;
}
