/*
 * Slurm's daemon would write a broadcast file outside the jail. So neither the real sbcast nor the real --bcast is
 * used: libexec/bcast reads and writes the file inside the jails, and for sbcast an ordinary step carries it.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/path.h"
#include "base/system.h"
#include "submit.h"

enum { OUTCOMES_MAX = 16 * 1024 * 1024 };

/* From the options and the site's BcastParameters. */
typedef struct {
    const char *dest_dir; /* NULL if the site has none */
    const char *excluded; /* as libexec/bcast takes it */
} Settings;

typedef struct {
    const char *source, *dest, *excluded, *flags;
} Broadcast;

/* What one step can reach: a job, or a component of a heterogeneous one. */
typedef struct {
    uint32_t job;
    const char *component; /* its number, or NULL */
    const char *nodes;     /* NULL for all */
    uint32_t node_count;
} Part;
typedef LIST(Part) Parts;

/* The value of a line "KEY = VALUE". */
static const char *config_value(const Strings *config, const char *key)
{
    FOR_EACH (line, config)
        if (starts_with(*line, key) && strstr(*line, "= "))
            return strstr(*line, "= ") + 2;
    return "";
}

static bool sends_libraries(Call *call, const Option *option)
{
    const char *value = option->value ? option->value : "yes";
    const bool sends = strcasecmp(value, "yes") == 0 || strcasecmp(value, "y") == 0;
    if (!sends && strcasecmp(value, "no") != 0 && strcasecmp(value, "n") != 0)
        refuse(call, "--send-libs is yes or no, not %s", value);
    return sends;
}

static Settings settings_for(Call *call, const Options *options, const char *exclude_option)
{
    Command show = {.program = "scontrol", .input = -1};
    STRINGS_ADD(&show.arguments, "show", "config");
    const Strings config = run_for_lines(call, &show);
    const char *parameters = config_value(&config, "BcastParameters "), *dir = strcasestr(parameters, "DestDir=");
    const Option *libraries = options_find(options, "send-libs");
    const char *excluded = options_value(options, exclude_option);
    Settings settings = {.excluded = ""};
    if (dir)
        settings.dest_dir = xstrndup(strchr(dir, '=') + 1, strcspn(strchr(dir, '=') + 1, ","));
    if (!excluded)
        excluded = config_value(&config, "BcastExclude ");
    if (libraries ? sends_libraries(call, libraries) : strcasestr(parameters, "send_libs") != NULL)
        settings.excluded = *excluded ? excluded : "none";
    return settings;
}

/* Gives an errno, or 0. */
static int look_at(Call *call, const char *path, struct stat *info)
{
    AUTO_NOTE SlurmNote file = ask_about(call, SLURM_OPEN, O_RDONLY | O_NONBLOCK, path);
    if (file.number || fstat(file.fd, info) < 0)
        return file.number ? (int)file.number : errno;
    return S_ISREG(info->st_mode) ? 0 : S_ISDIR(info->st_mode) ? EISDIR : ENODEV;
}

/* As srun does, on PATH and then in the job's directory. */
static char *find_program(Call *call, const char *name, const char *job_dir, struct stat *info)
{
    AUTO_STRINGS Strings dirs = split(strchr(name, '/') ? NULL : env_get(&call->asked.env, "PATH"), ":");
    strings_add(&dirs, job_dir);
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *base = path_from(job_dir, *dir), *path = path_from(base, name);
        if (look_at(call, path, info) == 0 && info->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH))
            return take_pointer(&path);
    }
    refuse(call, "Can not execute %s", name);
}

void broadcast_program(Call *call, const Options *options, Payload *payload)
{
    const Settings settings = settings_for(call, options, "bcast-exclude");
    const char *dest = options_value(options, "bcast"), *dir = settings.dest_dir ? settings.dest_dir : payload->dir;
    struct stat info = {0};
    Strings command = {0};
    strings_take(&command, helper_path("bcast"));
    strings_add(&command, "run");
    strings_take(&command, find_program(call, payload->command.items[0], payload->dir, &info));
    strings_add(&command, settings.excluded);
    strings_take(&command, format(BCAST_STAMP, (uint64_t)info.st_size, nanoseconds(info.st_mtim)));
    /* srun ignores a name that is not absolute. */
    strings_take(&command, dest && *dest == '/' ? xstrdup(dest) : format("%s/", dir));
    strings_add_all(&command, payload->command.items + 1);
    payload->command = command;
}

/* The id of a heterogeneous job stands for all its components. */
static bool is_meant(const char *job, const char *raw, const char *id)
{
    return equal(job, raw) || equal(job, id) || (starts_with(id, job) && id[strlen(job)] == '+');
}

/* NULL unless the id is a step's. */
static const char *nodes_of_step(Call *call, const char *id)
{
    Command listing = {.program = "squeue", .input = -1};
    if (!strchr(id, '.'))
        return NULL;
    strings_take(&listing.arguments, format("--steps=%s", id));
    STRINGS_ADD(&listing.arguments, "--all", "--noheader", "--format=%N");
    const Strings lines = run_for_lines(call, &listing);
    if (!lines.count)
        refuse(call, "Slurm step %s lookup error: the step is not running", id);
    return lines.items[0];
}

static uint32_t count_nodes(Call *call, const char *nodes)
{
    Command listing = {.program = "scontrol", .input = -1};
    STRINGS_ADD(&listing.arguments, "show", "hostnames", nodes);
    return (uint32_t)run_for_lines(call, &listing).count;
}

static Parts running_parts(Call *call, const char *id)
{
    enum { RAW, ID, NODE_COUNT };
    AUTO_FREE char *job = xstrndup(id, strcspn(id, "."));
    const char *nodes = nodes_of_step(call, id);
    Command listing = {.program = "squeue", .input = -1};
    strings_take(&listing.arguments, format("--jobs=%u," NO_JOB, leading_id(id)));
    STRINGS_ADD(&listing.arguments, "--all", "--noheader", "--states=running",
                "--Format=JobID:0|,JobArrayID:0|,NumNodes:0|");
    const Strings lines = run_for_lines(call, &listing);
    Parts parts = {0};
    FOR_EACH (line, &lines) {
        const Strings fields = split(*line, "|");
        if (fields.count <= NODE_COUNT || !is_meant(job, fields.items[RAW], fields.items[ID]))
            continue;
        const char *plus = strchr(fields.items[ID], '+');
        if (nodes && plus && !equal(job, fields.items[RAW]) && !equal(job, fields.items[ID]))
            continue;
        PUSH(&parts, (Part){leading_id(fields.items[plus ? ID : RAW]), plus ? plus + 1 : NULL, nodes,
                            nodes ? count_nodes(call, nodes) : leading_id(fields.items[NODE_COUNT])});
    }
    if (!parts.count)
        refuse(call, "Slurm job %s lookup error: the job is not running", id);
    return parts;
}

static int start_sender(Call *call, const Broadcast *broadcast)
{
    AUTO_NOTE SlurmNote source = ask_about(call, SLURM_OPEN, O_RDONLY | O_NONBLOCK, broadcast->source);
    if (source.number || source.fd < 0)
        refuse(call, "Can't open `%s`: %s", broadcast->source, strerror((int)source.number));
    AUTO_NOTE SlurmNote question = {.kind = SLURM_PIPE, .fd = take_fd(&source.fd)};
    AUTO_FREE char *program = helper_path("bcast");
    put_strings(&question.bytes, WORDS(program, "send", broadcast->source, broadcast->excluded));
    AUTO_NOTE SlurmNote answer = ask_stub(call, &question);
    if (answer.number || answer.fd < 0)
        refuse(call, "cannot run %s in this jail: %s", program, strerror((int)answer.number));
    return take_fd(&answer.fd);
}

/* The step gets almost none of the caller's variables, as they would stand for options of srun. */
static void become_srun(Call *call, const Broadcast *broadcast, const Part *part)
{
    Strings words = {0};
    strings_take(&words, format("--jobid=%u", part->job));
    strings_take(&words, format("--nodes=%u", part->node_count));
    strings_take(&words, format("--ntasks=%u", part->node_count));
    if (part->component)
        strings_take(&words, format("--het-group=%s", part->component));
    STRINGS_ADD(&words, "--job-name=sbcast", "--overlap", "--ntasks-per-node=1", "--cpus-per-task=1", "--mem=0",
                "--gres=none", "--mpi=none", "--wait=0", "--quiet", "--quit-on-interrupt", "--chdir=/");
    if (part->nodes)
        strings_take(&words, format("--nodelist=%s", part->nodes));
    strings_take(&words, helper_path("bcast"));
    STRINGS_ADD(&words, "receive", broadcast->dest, broadcast->flags);
    call->asked.arguments = words;
    const char *job_name = env_get(&call->asked.env, "SLURM_JOB_NAME");
    call->asked.env = (Strings){0};
    if (job_name)
        env_set(&call->asked.env, "SLURM_JOB_NAME", job_name);
    call->table = table_of("srun");
}

static void cap_outcomes(Call *call, Command *command, Buf *output, bool last)
{
    (void)call;
    output->size = MIN(output->size, OUTCOMES_MAX);
    if (last)
        buf_add(command->context, output->data, output->size);
}

/* Each node has printed "ERRNO NODE". Gives sbcast's exit status, which is the highest errno. */
static int tell_failures(Call *call, const Buf *outcomes, uint32_t node_count, const char *dest)
{
    AUTO_STRINGS Strings lines = split(outcomes->data, "\n");
    int highest = 0;
    if (lines.count != node_count)
        refuse(call, "%zu of %u nodes have answered", lines.count, node_count);
    FOR_EACH (line, &lines) {
        const int cause = (int)MIN(leading_id(*line), UINT8_MAX);
        const char *node = *line + strspn(*line, "0123456789");
        if (cause)
            tell(call, "REQUEST_FILE_BCAST(%.100s): %s%s%s", node + (*node == ' '), strerror(cause),
                 cause == EROFS ? ". The job's jail cannot write there; see sandbox-why " : "",
                 cause == EROFS ? dest : "");
        highest = MAX(highest, cause);
    }
    return highest;
}

/* Gives a wait status. */
static int send_to(Call *call, const Broadcast *broadcast, const Part *part)
{
    AUTO_CLOSE const int stream = start_sender(call, broadcast);
    AUTO_BUF Buf outcomes = {0};
    Command step = {.input = stream, .on_output = cap_outcomes, .context = &outcomes};
    become_srun(call, broadcast, part);
    const int status = run_srun(call, &step);
    return status ? status : W_EXITCODE(tell_failures(call, &outcomes, part->node_count, broadcast->dest), 0);
}

static bool is_switched_on(const Call *call, const Options *options, const char *name, const char *variable)
{
    return options_find(options, name) || env_get(&call->asked.env, variable);
}

static Broadcast broadcast_for(Call *call, const Options *options, const char *source, const char *dest)
{
    const Settings settings = settings_for(call, options, "exclude");
    struct stat info = {0};
    if (!*dest || ends_with(dest, "/"))
        refuse(call, "Target filename cannot be a directory.");
    const int cause = look_at(call, source, &info);
    if (cause) {
        tell(call, "Can't open `%s`: %s", source, strerror(cause));
        finish(call, W_EXITCODE(UINT8_MAX, 0));
    }
    if (!info.st_size)
        tell(call, "file `%s` is empty.", source);
    return (Broadcast){.source = path_from(call->asked.dir, source),
                       .dest = path_from(settings.dest_dir ? settings.dest_dir : call->asked.dir, dest),
                       .excluded = settings.excluded,
                       .flags = format("%s%s%s", is_switched_on(call, options, "force", "SBCAST_FORCE") ? "f" : "",
                                       is_switched_on(call, options, "preserve", "SBCAST_PRESERVE") ? "p" : "",
                                       *settings.excluded ? "l" : "")};
}

static const char *job_meant(Call *call, const Options *options)
{
    const char *given = options_value(options, "jobid"), *own = env_get(&call->asked.env, "SLURM_JOB_ID");
    if (!given && !own)
        refuse(call, "Need a job id to run this command.  Run from within a Slurm job or use the --jobid option.");
    const Strings ids = job_ids(call, given ? given : own);
    if (ids.count != 1)
        refuse(call, "Invalid job id %s", given ? given : own);
    require_scope(call, options, &ids, false);
    return ids.items[0];
}

void serve_sbcast(Call *call)
{
    Strings names = {0};
    const Options options = read_options(call, &names);
    if (names.count != 2)
        refuse(call, "Need two file names, have %zu names", names.count);
    const char *id = job_meant(call, &options);
    const Broadcast broadcast = broadcast_for(call, &options, names.items[0], names.items[1]);
    const Parts parts = running_parts(call, id);
    if (options_find(&options, "verbose"))
        tell(call, "sending %s to %s in the jails of job %s", broadcast.source, broadcast.dest, id);
    int status = 0;
    for (size_t i = 0; i < parts.count && !status; i++)
        status = send_to(call, &broadcast, &parts.items[i]);
    finish(call, status);
}
