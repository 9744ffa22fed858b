#include "submit.h"

#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/descendants.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "slurm/keys.h"
#include "slurm/pattern.h"

enum { CLOCK_SKEW_SECONDS = 5 };

const char *const stream_options[3] = {"input", "output", "error"};

static void add_nodelist(Call *call, Options *options, const char *path)
{
    Error error;
    AUTO_FREE char *hosts = read_hosts(call, path);
    options_add(options, &(Option){option_by_name(call->table, "nodelist", &error), hosts, NULL});
}

void screen_job(Call *call, Options *options)
{
    screen(call, options);
    require_shared_draft(call, options);
    const char *hostfile = env_get(&call->asked.env, "SLURM_HOSTFILE");
    if (options_value(options, "nodefile"))
        add_nodelist(call, options, options_value(options, "nodefile"));
    else if (hostfile && *hostfile && !options_find(options, "nodelist"))
        add_nodelist(call, options, hostfile);
}

static char *job_directory(Call *call, const Options *options)
{
    const char *asked = options_value(options, "chdir");
    char *dir = !asked ? xstrdup(call->asked.dir) : path_from(call->asked.dir, asked);
    if (strlen(dir) >= PATH_MAX)
        refuse(call, "--chdir: %s", strerror(ENAMETOOLONG));
    if (!asked)
        return dir;
    AUTO_NOTE SlurmNote place = ask_about(call, SLURM_LOCATE, X_OK, dir);
    if (place.number)
        refuse(call, "--chdir=%s cannot be entered in this jail: %s", asked, strerror((int)place.number));
    return dir;
}

static bool opens_to_append(Call *call, const Options *options)
{
    const char *mode = options_value(options, "open-mode");
    if (mode && !strchr("aAtT", *mode ? *mode : '?'))
        refuse(call, "--open-mode is append or truncate, not %s", mode);
    return mode ? strncasecmp(mode, "a", 1) == 0 : call->chaperon->site.appends;
}

/* SLURM_UMASK wins over the caller's own mask. srun also sets it for its tasks. */
static void choose_umask(const Call *call, Payload *payload)
{
    const char *given = env_get(&call->asked.env, "SLURM_UMASK");
    payload->umask = given ? (uint32_t)strtoul(given, NULL, 8) & ACCESSPERMS : call->asked.umask;
    AUTO_FREE char *text = format("%04o", payload->umask);
    if (payload->batch)
        env_unset(&payload->env, "SLURM_UMASK");
    else
        env_set(&payload->env, "SLURM_UMASK", text);
}

Ticket ticket_for(Call *call, const Options *options, bool batch, bool allocates)
{
    const Site *site = &call->chaperon->site;
    char *none = xstrdup("");
    Ticket ticket = {
        .spec = {site->policy, site->session, none, none, site->toolchain_env, site->routes, .role = JAIL_BUILDS},
        .payload = {.label = {none, none, {none, none, none}}, .batch = batch},
    };
    ticket.spec.draft = site->draft;
    FOR_EACH (variable, &site->keys)
        strings_take(&ticket.spec.key_names, env_name(*variable));
    ticket.spec.jail = allocates ? jail_name(call, NULL) : none;
    ticket.payload.append = opens_to_append(call, options);
    ticket.payload.dir = job_directory(call, options);
    export_environment(call, options, &ticket.payload);
    choose_umask(call, &ticket.payload);
    if (allocates)
        env_set(&ticket.payload.env, "SLURM_SUBMIT_DIR", call->asked.dir);
    if (allocates && !batch)
        ticket.spec.ledger = call->chaperon->ledger_dir;
    return ticket;
}

static char *sample_name(const Call *call, const Ticket *ticket, const char *pattern)
{
    AUTO_STRINGS Strings env = {0};
    env_set(&env, "SLURM_JOB_NAME", ticket->payload.label.job_name);
    env_set(&env, "SLURM_JOB_USER", user_name(call));
    return pattern_expand(pattern, &env);
}

/*
 * This check only reports a mistake early, before the job is queued. Security does not depend on it, because the file
 * is opened inside the job's jail. The stub's answer is untrusted, so it must agree with our own copy of the view.
 */
static char *require_writable(Call *call, const char *option, const char *path)
{
    AUTO_NOTE SlurmNote place = ask_about(call, SLURM_LOCATE, W_OK, path);
    if (place.number && place.number != EROFS && place.number != EACCES)
        refuse(call, "--%s=%s cannot be written: %s", option, path, strerror((int)place.number));
    char *real = path_tidy(place.bytes.data);
    if (!equal(real, "/dev/null") &&
        (place.number || strstr(real, "/../") || !site_can_write(&call->chaperon->site, real)))
        refuse(call,
               "--%s=%s is refused: what this jail writes there does not last, or it cannot write there. " IS_POLICY
               "; use a path in the project, or the user can add it to EXTRA_WRITABLE_PATHS",
               option, path);
    return real;
}

/*
 * Chooses the file that reports a job whose jail failed to start. It is created outside any jail, so its name must
 * contain the job's id. Otherwise the jail could have us create a file that some program acts on, such as .envrc.
 */
static void set_last_resort(const Call *call, Ticket *ticket, const char *pattern, const char *real)
{
    const char *name = path_name(pattern);
    AUTO_FREE char *dir = path_parent(real);
    const bool numbered = strstr(name, "%j") || strstr(name, "%A") || strstr(name, "%J");
    const bool plain = !strchr(name, '\\') && !strstr(name, "%%") && !strstr(name, "%x");
    AUTO_FREE char *place = place_on_host(call, dir);
    const bool usable =
        place && !equal(real, "/dev/null") && !strchr(real, '\\') && site_can_write(&call->chaperon->site, dir);
    ticket->spec.last_resort = usable ? pattern_within(numbered && plain ? name : "slurm-%j.out", place) : xstrdup("");
}

/* Since 25.11 Slurm drops a doubled backslash too, as pattern_expand does a single one. */
static char *pattern_as_meant(Call *call, const char *pattern)
{
    if (strcasecmp(pattern, "none") == 0)
        return xstrdup("/dev/null");
    const bool drops_all = strstr(pattern, "\\\\") && slurm_is_since(call, 2511);
    Buf meant = {0};
    for (; *pattern; pattern++)
        if (!drops_all || !starts_with(pattern, "\\\\"))
            buf_add(&meant, pattern, 1);
    return buf_take(&meant);
}

void ticket_stream(Call *call, Ticket *ticket, int stream, const char *pattern)
{
    AUTO_FREE char *meant = pattern_as_meant(call, pattern);
    char *whole = pattern_within(meant, ticket->payload.dir);
    if (strlen(whole) >= PATH_MAX)
        refuse(call, "--%s: %s", stream_options[stream], strerror(ENAMETOOLONG));
    ticket->payload.label.streams[stream] = whole;
    if (stream == STDIN_FILENO)
        return;
    AUTO_FREE char *sample = sample_name(call, ticket, whole);
    AUTO_FREE char *real = require_writable(call, stream_options[stream], sample);
    set_last_resort(call, ticket, whole, real);
}

/* The components of a command share its environment, and so its pad. */
static void store_keys(Call *call, const char *ticket_path, Command *command)
{
    const Strings *variables = &call->chaperon->site.keys;
    const char *earlier = env_get(&command->env, JOB_PAD_VARIABLE);
    AUTO_FREE char *pad = earlier ? xstrdup(earlier) : job_keys_pad(variables), *dir = job_keys_dir(ticket_path);
    if (!pad)
        refuse(call, "the variables that the job's routes need are over 60 KiB; the user can use SOURCE_FILE instead");
    strings_add(&call->tickets, dir);
    if (!job_keys_store(dir, variables, pad))
        refuse(call, "cannot write the job's keys in %s: %s", dir, strerror(errno));
    env_set(&command->env, JOB_PAD_VARIABLE, pad);
}

char *ticket_issue(Call *call, const Ticket *ticket, const char *prefix, Command *command)
{
    const char *dir = call->chaperon->ticket_dir;
    if (strpbrk(dir, "%\\'\n"))
        refuse(call, "Slurm cannot name files in %s; the user can set XDG_STATE_HOME to a plainer path", dir);
    AUTO_FREE char *token = random_hex(12);
    char *path = format("%s/%s%s", dir, prefix, token);
    strings_add(&call->tickets, path);
    if (!ticket_write(path, ticket) && (errno != ENOENT || !make_dirs(dir, 0700) || !ticket_write(path, ticket)))
        refuse(call, "cannot write the job's ticket in %s: %s", dir, strerror(errno));
    if (ticket->spec.key_names.count)
        store_keys(call, path, command);
    return path;
}

/* Slurm would complain of a directory that exists only in a jail's /tmp or in a draft. */
static const char *dir_for_slurm(const Call *call, const Ticket *ticket)
{
    const char *dir = ticket->payload.dir, *project = call->chaperon->policy->project;
    if (path_within(dir, project))
        return *ticket->spec.draft ? project : dir;
    return path_within(dir, "/tmp") ? "/tmp" : dir;
}

/* Our program leaves the jail's directory at once. A task prolog, or a line that a wrapper adds, runs before that. */
void add_place_and_name(const Call *call, const Options *options, const Ticket *ticket, Command *command)
{
    const bool is_withheld = policy_choice(call->chaperon->policy, KEY_SLURM_FILTER_DIRECTORY) == FILTER_IN_ROOT;
    strings_take(&command->arguments, format("--chdir=%s", is_withheld ? "/" : dir_for_slurm(call, ticket)));
    if (!options_find(options, "job-name"))
        strings_take(&command->arguments, format("--job-name=%s", ticket->payload.label.job_name));
}

void record_job(Call *call, uint32_t id, const char *cluster)
{
    const Chaperon *chaperon = call->chaperon;
    if (call->job != id &&
        !job_ledger_add(chaperon->ledger_dir, chaperon->site.session, id, cluster ? cluster : chaperon->site.cluster))
        tell(call, "job %u is submitted, but will not show in this jail: cannot write in %s: %s", id,
             chaperon->ledger_dir, strerror(errno));
    note_in_draft(call, id);
    call->job = id;
    job_room_release();
}

static bool can_bind(const struct addrinfo *address)
{
    AUTO_CLOSE const int fd = socket(address->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && bind(fd, address->ai_addr, address->ai_addrlen) == 0;
}

/* The controller names a host by looking up its address, which may give another of its names, or only the address. */
static bool is_this_host(const char *name)
{
    const size_t length = strcspn(host_name(), ".");
    if (strcspn(name, ".") == length && strncmp(name, host_name(), length) == 0)
        return true;
    struct addrinfo *found;
    if (getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &found) != 0)
        return false;
    const struct addrinfo *address = found;
    while (address && !can_bind(address))
        address = address->ai_next;
    const bool is_ours = address;
    freeaddrinfo(found);
    return is_ours;
}

/*
 * Slurm records the session id of the process that submitted a job. Each command runs in its own session, and a wrapper
 * may start another.
 */
static bool was_asked_by(const Command *command, pid_t session, char *const *fields)
{
    return strtoll(fields[3], NULL, 10) >= command->started - CLOCK_SKEW_SECONDS &&
           (session == command->pid || is_descendant(session)) && is_this_host(fields[2]);
}

Strings list_users_jobs(Call *call, const char *clusters, const Strings *arguments)
{
    Command listing = {.program = "squeue", .records = true, .is_our_own = true, .input = -1};
    STRINGS_ADD(&listing.arguments, "--all", "--noheader");
    strings_add_all(&listing.arguments, arguments->items);
    env_set(&listing.env, "SLURM_TIME_FORMAT", "%s");
    add_user(call, "user", &listing);
    if (clusters)
        strings_take(&listing.arguments, format("--clusters=%s", clusters));
    AUTO_BUF Buf output = {0};
    return run_into(call, &listing, &output) == 0 ? split(output.data, "\n") : (Strings){0};
}

bool find_waiting_job(Call *call, Command *command)
{
    if (call->job)
        return true;
    const char *clusters = options_value(command->context, "clusters");
    AUTO_STRINGS Strings lines = list_users_jobs(
        call, clusters, WORDS("--Format=JobArrayID:0|,AllocSID:0|,AllocNodes:0|,SubmitTime:0|,Cluster:0|"));
    FOR_EACH (line, &lines) {
        AUTO_STRINGS Strings fields = split(*line, "|");
        const pid_t session = fields.count == 5 ? (pid_t)strtol(fields.items[1], NULL, 10) : 0;
        if (!session || !was_asked_by(command, session, fields.items))
            continue;
        record_job(call, leading_id(*line), clusters ? fields.items[4] : NULL);
        if (session != command->pid && call->relay_to)
            call->relay_to = command->target = -session;
    }
    return call->job;
}
