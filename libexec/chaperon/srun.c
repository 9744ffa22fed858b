/* Instead of the user's command, srun runs libexec/job with a ticket, one for each component. */
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/path.h"
#include "base/system.h"
#include "submit.h"

typedef struct {
    Options options;
    Strings command;
} Component;
typedef LIST(Component) Components;

/* As in Slurm, a component inherits these options from the previous one unless it sets them. */
static const char *const inherited[] = {"chdir", "error", "export", "input", "jobid", "open-mode", "output"};

static Component read_component(Call *call, const Strings *words, const Component *before)
{
    Component component = {0};
    Error error;
    size_t at = 0;
    options_from_variables(call->table, &call->asked.env, &component.options);
    for (size_t i = 0; before && i < COUNT(inherited); i++)
        if (options_find(&before->options, inherited[i]))
            options_add(&component.options, options_find(&before->options, inherited[i]));
    if (!options_from_words(call->table, words, &at, &component.options, NULL, &error))
        refuse(call, "%s", error.text);
    screen_job(call, &component.options);
    if (at < words->count)
        strings_add_all(&component.command, words->items + at);
    return component;
}

/*
 * A lone ":" starts a new component, even among a command's arguments. A component with no command runs the next one's.
 */
static Components read_components(Call *call)
{
    Components components = {0};
    Strings words = {0};
    for (size_t i = 0; i <= call->asked.arguments.count; i++) {
        if (i < call->asked.arguments.count && !equal(call->asked.arguments.items[i], ":")) {
            strings_add(&words, call->asked.arguments.items[i]);
            continue;
        }
        if (components.count == COMPONENTS_MAX)
            refuse(call, "more than %d components", COMPONENTS_MAX);
        PUSH(&components,
             read_component(call, &words, components.count ? &components.items[components.count - 1] : NULL));
        strings_free(&words);
    }
    for (size_t i = components.count - 1; i > 0; i--)
        if (!components.items[i - 1].command.count)
            components.items[i - 1].command = components.items[i].command;
    return components;
}

/* The job that the step is to run in; NULL if srun is to allocate. */
static const char *allocation_for(Call *call, const Options *options)
{
    const Site *site = &call->chaperon->site;
    const char *asked = options_value(options, "jobid"), *own = env_get(&site->allocation, "SLURM_JOB_ID");
    if (site->borrowed && ((asked && !equal(asked, own)) || options_find(options, "clusters")))
        refuse(call, "this jail was started inside job %s, and its steps run only there. " IS_POLICY, own);
    if (site->borrowed || !asked || (own && equal(asked, own)))
        return site->borrowed ? own : asked;
    AUTO_STRINGS Strings ids = job_ids(call, asked);
    if (ids.count != 1)
        refuse(call, "Invalid job id %s", asked);
    require_scope(call, options, &ids, true);
    return asked;
}

/*
 * Passes on the allocation's variables as Slurm set them, not the jail's copies. Left out are those that stand for an
 * option, and those that the caller has unset.
 */
static void pass_allocation(const Call *call, const char *job, Command *command)
{
    AUTO_STRINGS Strings allocation = allocation_of(call, job);
    FOR_EACH (variable, &allocation) {
        AUTO_FREE char *name = env_name(*variable);
        if (env_get(&call->asked.env, name) && !option_by_variable(call->table, name) && !equal(name, "SLURM_HOSTFILE"))
            env_put(&command->env, *variable);
    }
    env_set(&command->env, "SLURM_JOB_ID", job);
}

/*
 * A file that all tasks share is opened by the stub, in this jail. A name with a pattern is opened in each task's jail.
 */
static void redirect(Call *call, Ticket *ticket, int stream, const char *name)
{
    if (strcasecmp(name, "all") == 0)
        return;
    if (*name && !name[strspn(name, "0123456789")]) {
        ticket->payload.label.streams[stream] = xstrdup(name);
        return;
    }
    if (strpbrk(name, "%\\") || strcasecmp(name, "none") == 0) {
        ticket_stream(call, ticket, stream, name);
        return;
    }
    const int writing = O_WRONLY | O_CREAT | O_APPEND | (ticket->payload.append ? 0 : O_TRUNC);
    SlurmNote file = ask_about(call, SLURM_OPEN, (uint32_t)(stream == STDIN_FILENO ? O_RDONLY : writing), name);
    if (file.number || file.fd < 0)
        refuse(call, "--%s=%s cannot be opened in this jail: %s", stream_options[stream], name,
               strerror((int)file.number));
    close_at_exit(&call->fds[stream]);
    call->fds[stream] = take_fd(&file.fd);
}

/* With --output alone, the tasks' stderr joins their stdout, while srun's own messages stay on the caller's stderr. */
static void redirect_streams(Call *call, const Options *options, Ticket *ticket)
{
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (options_value(options, stream_options[stream]))
            redirect(call, ticket, stream, options_value(options, stream_options[stream]));
    if (options_value(options, "output") && !options_value(options, "error"))
        ticket->payload.label.streams[STDERR_FILENO] = xstrdup(STREAM_WITH_OUTPUT);
}

/* A step in a job that exists. `job` is NULL if srun is to allocate. */
typedef struct {
    const char *job;
    char *jail;
    JailRole role;
} Destination;

/* The interactive step is salloc's shell, which lasts as long as the job. sbcast's file must outlast its step. */
static Destination destination_of(Call *call, const Options *options, const char *job)
{
    if (!job)
        return (Destination){0};
    char *jail = jail_name(call, job);
    const JailRole role = options_find(options, "interactive") ? JAIL_BUILDS : holder_provide(call, job, jail);
    return (Destination){job, jail, role == JAIL_IF_THERE && equal(call->asked.command, "sbcast") ? JAIL_NEEDED : role};
}

static void add_component(Call *call, Component *component, const Destination *to, Command *command)
{
    const char *job = to->job;
    Options *options = &component->options;
    const Option *name = options_find(options, "job-name");
    /* In an allocation, SLURM_JOB_NAME is the job's name and not the step's. */
    if (job && name && name->variable)
        options_drop(options, "job-name");
    pass_options(call, options, command);
    strings_add(&command->arguments, "--export=ALL");
    if (!component->command.count)
        return;
    Ticket ticket = ticket_for(call, options, false, !job);
    const char *given = options_value(options, "job-name");
    if (job) {
        ticket.spec.jail = to->jail;
        ticket.spec.role = to->role;
        ticket.spec.earlier_jails =
            to->role == JAIL_IF_THERE || to->role == JAIL_NEEDED ? earlier_jail_names(call) : (Strings){0};
    }
    ticket.payload.command = component->command;
    ticket.payload.label.job_name = xstrdup(given ? given : path_name(component->command.items[0]));
    add_place_and_name(call, options, &ticket, command);
    if (!given && env_get(&call->asked.env, "SLURM_JOB_NAME"))
        ticket.payload.label.job_name = xstrdup(env_get(&call->asked.env, "SLURM_JOB_NAME"));
    if (options_find(options, "multi-prog"))
        take_multi_prog(call, options, &ticket.payload, command);
    if (options_find(options, "bcast"))
        broadcast_program(call, options, &ticket.payload);
    redirect_streams(call, options, &ticket);
    strings_take(&command->arguments, helper_path("job"));
    strings_add(&command->arguments, "step");
    show_variables(call, "srun", &ticket.payload.env, command);
    ticket.spec.shown = command->shown;
    char *path = ticket_issue(call, &ticket, TICKET_OF_OTHER, command);
    strings_take(&command->arguments, path);
    show_command(call, "srun", &component->command, command);
    strings_take(&call->tickets, format("%s" TICKET_ABORTED, path));
}

static void check_network(Call *call, const Options *options)
{
    const Policy *policy = call->chaperon->policy;
    const char *mpi = options_value(options, "mpi");
    if (mpi && starts_with(mpi, "pmix") && policy_choice(policy, KEY_JOB_NETWORK) == JOB_NETWORK_SAME &&
        policy_choice(policy, KEY_NETWORK_FILTER_MODE) != NETWORK_OPEN)
        refuse(call,
               "--mpi=%s is refused: with JOB_NETWORK = same, tasks cannot reach their PMIx server. " IS_POLICY
               "; the user can set JOB_NETWORK = fabric",
               mpi);
}

int run_srun(Call *call, Command *command)
{
    Components components = read_components(call);
    Options *first = &components.items[0].options;
    const char *job = allocation_for(call, first);
    check_network(call, first);
    command->program = equal(call->asked.command, "sbcast") ? own_srun(&call->chaperon->site) : "srun";
    command->submits = command->relays = true;
    command->is_step = job;
    if (job) {
        pass_allocation(call, job, command);
        if (options_find(first, "jobid") && !options_find(first, "jobid")->variable)
            pass_option(first, "jobid", command);
    } else if (!options_find(first, "test-only")) {
        command->on_tick = find_waiting_job;
        command->context = first;
        /* SLURM_MAX_JOBS is checked early too, so that a refused command does not truncate its output file. */
        job_room_reserve(call, first, components.count);
        job_room_release();
    }
    const Destination to = destination_of(call, first, job);
    FOR_EACH (component, &components) {
        if (component != components.items)
            strings_add(&command->arguments, ":");
        add_component(call, component, &to, command);
    }
    /* The lock is taken only now. The steps above wait for the jail, which could otherwise block other submissions. */
    if (command->on_tick)
        job_room_reserve(call, first, components.count);
    command->dir = filter_dir_prepare(call, "srun", command->is_step);
    return run(call, command);
}

void serve_srun(Call *call)
{
    finish(call, run_srun(call, &(Command){0}));
}
