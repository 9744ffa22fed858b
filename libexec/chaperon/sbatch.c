/* sbatch is given a script of ours that starts libexec/job with a ticket. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "slurm/keys.h"
#include "submit.h"

enum { SHOWN_COMMAND_MAX = 4096 };

typedef LIST(Options) Components;

/* Slurm accepts only one of these. When one is given as an option, it ignores the variables for the others. */
static const char *const memory_options[] = {"mem", "mem-per-cpu", "mem-per-gpu"};

/* Returns the index of the script's name among the arguments. */
static size_t read_command_line(Call *call, Components *components)
{
    const Strings *words = &call->asked.arguments;
    for (size_t at = 0;; at++) {
        Options options = {0};
        Error error;
        if (!options_from_words(call->table, words, &at, &options, NULL, &error))
            refuse(call, "%s", error.text);
        screen(call, &options);
        PUSH(components, options);
        if (at >= words->count || !equal(words->items[at], ":"))
            return at;
        if (components->count == COMPONENTS_MAX)
            refuse(call, "more than %d components", COMPONENTS_MAX);
    }
}

/* Looks for the script in the current directory and then on PATH, as sbatch does. The stub reads it in the jail. */
static char *read_named_script(Call *call, const char *name, Buf *script)
{
    AUTO_STRINGS Strings dirs = {0};
    strings_add(&dirs, call->asked.dir);
    AUTO_STRINGS Strings path = split(strchr(name, '/') ? NULL : env_get(&call->asked.env, "PATH"), ":");
    FOR_EACH (dir, &path)
        strings_add(&dirs, *dir);
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *whole = path_from(*dir, name);
        const SlurmNote file = ask_about(call, SLURM_READ, 0, whole);
        *script = file.bytes;
        if (!file.number)
            return take_pointer(&whole);
        if (file.number != ENOENT)
            refuse(call, "Unable to open file %s: %s", name, strerror((int)file.number));
    }
    refuse(call, "Unable to open file %s", name);
}

/* Fills in the script, its arguments, and how it is shown and named. */
static void read_script(Call *call, const Options *first, size_t at, Payload *payload)
{
    const Strings *words = &call->asked.arguments;
    const char *wrap = options_value(first, "wrap");
    payload->label.command = xstrdup("(null)");
    payload->label.job_name = xstrdup(wrap ? "wrap" : at < words->count ? path_name(words->items[at]) : "sbatch");
    if (wrap && at < words->count)
        refuse(call, "Script arguments not permitted with --wrap option");
    if (wrap) {
        buf_format(&payload->script, "#!/bin/sh\n# This script was created by sbatch --wrap.\n\n%s\n", wrap);
    } else if (at == words->count) {
        const SlurmNote input = ask_about(call, SLURM_READ, 0, "");
        if (input.number)
            refuse(call, "cannot read the script from standard input: %s", strerror((int)input.number));
        payload->script = input.bytes;
    } else {
        AUTO_FREE char *path = read_named_script(call, words->items[at], &payload->script);
        strings_add_all(&payload->command, words->items + at + 1);
        AUTO_FREE char *arguments = strings_join(&payload->command, " ");
        const bool with_arguments = payload->command.count && !slurm_is_since(call, 2302);
        AUTO_FREE char *shown = with_arguments ? format("%s %s", path, arguments) : xstrdup(path);
        payload->label.command = xstrndup(shown, MIN(strlen(shown), SHOWN_COMMAND_MAX));
    }
}

/*
 * If the script is invalid, sbatch is run on a tiny script with the same fault, so that the user gets Slurm's own
 * error.
 */
static void check_script(Call *call, const Buf *script)
{
    const char *text = script->data, *faulty = NULL;
    size_t size = 1;
    if (!script->size || !text[strspn(text, " \t\r\n")])
        faulty = "\n", size = script->size > 0;
    else if (!starts_with(text, "#!"))
        faulty = "x";
    else if (strlen(text) != script->size)
        faulty = "#!\0\n", size = 4;
    else if (strstr(text, "\r\n"))
        faulty = "#!\r\n", size = 4;
    if (!faulty)
        return;
    Command command = {.input = memory_file(faulty, size)};
    strings_add(&command.arguments, "--test-only");
    finish(call, run(call, &command));
}

static void override(Options *weaker, const Options *stronger)
{
    FOR_EACH (option, stronger)
        options_drop(weaker, option->rule->name);
    FOR_EACH (option, stronger)
        options_add(weaker, &(Option){option->rule, option->value, NULL});
}

static void override_by_variables(Call *call, Options *written, const Options *typed)
{
    Options variables = {0};
    options_from_variables(call->table, &call->asked.env, &variables);
    for (size_t i = 0; i < COUNT(memory_options); i++)
        if (options_find(written, memory_options[i]) || options_find(typed, memory_options[i]))
            for (size_t rival = 0; rival < COUNT(memory_options); rival++)
                if (rival != i)
                    options_drop(&variables, memory_options[rival]);
    screen(call, &variables);
    override(written, &variables);
}

static Options directive_options(Call *call, const Strings *words)
{
    Options options = {0};
    Error error;
    size_t at = 0;
    if (!options_from_words(call->table, words, &at, &options, NULL, &error))
        refuse(call, "in an #SBATCH line: %s", error.text);
    if (at < words->count)
        refuse(call, "Invalid directive found in batch script: %s", words->items[at]);
    return options;
}

/* The command line beats the environment, which beats the script. */
static Components merge_sources(Call *call, const Components *typed, const Buf *script)
{
    Directives directives = {0};
    Error error;
    if (!directives_read(options_find(typed->items, "wrap") ? "" : script->data, &directives, &error))
        refuse(call, "%s", error.text);
    Components merged = {0};
    for (size_t i = 0; i < MAX(typed->count, directives.components.count); i++) {
        Options options =
            i < directives.components.count ? directive_options(call, &directives.components.items[i]) : (Options){0};
        const Options *given = i < typed->count ? &typed->items[i] : &(Options){0};
        override_by_variables(call, &options, given);
        override(&options, given);
        screen_job(call, &options);
        PUSH(&merged, options);
    }
    if (directives.foreign && !options_find(merged.items, "ignore-pbs"))
        tell(call, "the script's %s lines are ignored; use #SBATCH", directives.foreign);
    return merged;
}

/* Counts the jobs in an array such as "1,3-9:2%4". Slurm itself rejects bad syntax. */
static uint64_t array_size(const char *array)
{
    uint64_t size = 0;
    AUTO_STRINGS Strings ranges = split(array, ",");
    FOR_EACH (range, &ranges) {
        char *rest = *range + strcspn(*range, "0123456789");
        const uint32_t first = (uint32_t)strtoul(rest, &rest, 10);
        const uint32_t last = *rest == '-' ? (uint32_t)strtoul(rest + 1, &rest, 10) : first;
        const uint32_t step = *rest == ':' ? (uint32_t)strtoul(rest + 1, NULL, 10) : 1;
        size += last > first ? (last - first) / MAX(step, 1) + UINT64_C(1) : 1;
    }
    return MAX(size, 1);
}

static Ticket batch_ticket(Call *call, const Options *options, const Payload *source)
{
    Ticket ticket = ticket_for(call, options, true, true);
    const char *name = options_value(options, "job-name");
    ticket.payload.label.command = source->label.command;
    ticket.payload.label.job_name = name ? xstrdup(name) : source->label.job_name;
    ticket.payload.command = source->command;
    ticket.payload.script = source->script;
    const char *default_log = options_find(options, "array") ? "slurm-%A_%a.out" : "slurm-%j.out";
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        const char *pattern = options_value(options, stream_options[stream]);
        if (pattern || stream == STDOUT_FILENO)
            ticket_stream(call, &ticket, stream, pattern ? pattern : default_log);
    }
    return ticket;
}

/*
 * --export=ALL is the first of our own options because losing it is harmless: it is the default. That matters if Slurm
 * takes the word after the user's last option as that option's value.
 */
static void add_component(Call *call, const Options *options, const Ticket *ticket, const char *path, Command *command)
{
    pass_options(call, options, command);
    STRINGS_ADD(&command->arguments, "--export=ALL", "--open-mode=append", "--ignore-pbs");
    add_place_and_name(call, options, ticket, command);
    add_spool_files(call, options, ticket, path, command);
}

/*
 * sbatch may fail and have submitted the job all the same, so its ticket stays for tidy(). But if it is a wrapper or
 * claims success, we look for the job. One that we can neither count nor cancel loses its ticket, and so cannot start.
 */
static int run_sbatch(Call *call, const BatchAnswer *answer, const Strings *ticket_files, Command *command)
{
    AUTO_BUF Buf rest = {0};
    const int status = run_into(call, command, &rest);
    const bool is_lost = !options_find(answer->options, "test-only") && (status == 0 || answer->has_wrapper) &&
                         !find_batch_job(call, command);
    FOR_EACH (file, ticket_files)
        if (is_lost)
            strings_add(&call->tickets, *file);
    emit(call, rest.data, rest.size);
    if (is_lost && status == 0)
        refuse(call,
               "%s reported success, but Slurm lists no job with this script. If one has been queued, it will fail "
               "when it starts. Ask the site's admins whether their sbatch submits the script that it is given",
               env_get(&call->chaperon->site.programs, "sbatch"));
    return status;
}

/* A wrapper may note its arguments in a comment of the script, where a second line would run outside the jail. */
static void refuse_line_breaks(Call *call, const Strings *arguments)
{
    FOR_EACH (argument, arguments)
        if (strchr(*argument, '\n'))
            refuse(call, "%.*s holds a line break, which is not passed to the site's sbatch wrapper. " IS_POLICY,
                   (int)strcspn(*argument, "=\n"), *argument);
}

/* Returns sbatch's wait status. */
static int submit(Call *call, BatchAnswer *answer, const char *script, Command *command)
{
    const Options *all = answer->options;
    command->context = answer;
    command->on_output = hear_batch_id;
    command->on_tick = options_find(all, "wait") ? find_batch_job : NULL;
    if (answer->has_wrapper) {
        refuse_line_breaks(call, &command->arguments);
        pass_option(all, "quiet", command);
    }
    AUTO_STRINGS Strings ticket_files = {0};
    if (!options_find(all, "test-only")) {
        ticket_files = call->tickets;
        call->tickets = (Strings){0};
    }
    strings_take(&command->arguments, starter_write(call, answer->ticket, script, !options_find(all, "wrap")));
    AUTO_FREE char *submitting = job_keys_mark(answer->ticket);
    strings_add(&call->tickets, submitting);
    command->dir = filter_dir_prepare(call, "sbatch", false);
    const int status = run_sbatch(call, answer, &ticket_files, command);
    note_first_job(call, all, answer->ticket);
    /* The job may have been refused, or be over. */
    if ((status != 0 || options_find(all, "wait")) && rmdir(submitting) == 0)
        tidy_keys(call->chaperon);
    return status;
}

static void explain_first_line(Call *call, const char *script)
{
    AUTO_FREE char *shown = starter_first_line(call, script), *own = xstrndup(script, strcspn(script, "\n"));
    if (!equal(shown, own) && has_filters(call, "sbatch", false))
        tell(call,
             "the site's submit filters saw %s as the first line, because Slurm runs that line outside the jail. If "
             "that is why the job was refused, begin the script with #!/bin/bash",
             shown);
}

void serve_sbatch(Call *call)
{
    Components typed = {0};
    Payload source = {0};
    const size_t at = read_command_line(call, &typed);
    Options all = {0};
    FOR_EACH (options, &typed)
        override(&all, options);
    read_script(call, &all, at, &source);
    check_script(call, &source.script);
    const Components components = merge_sources(call, &typed, &source.script);
    Ticket ticket = batch_ticket(call, components.items, &source);
    FOR_EACH (options, &components)
        override(&all, options);
    if (!options_find(&all, "test-only"))
        job_room_reserve(call, &all, array_size(options_value(&all, "array")) * components.count);

    Command command = {.submits = true, .input = -1};
    show_variables(call, "sbatch", &ticket.payload.env, &command);
    ticket.spec.shown = command.shown;
    AUTO_FREE char *path =
        ticket_issue(call, &ticket, options_find(&all, "clusters") ? TICKET_OF_OTHER : TICKET_OF_BATCH, &command);
    FOR_EACH (options, &components) {
        if (options != components.items)
            strings_add(&command.arguments, ":");
        add_component(call, options, &ticket, path, &command);
    }
    BatchAnswer answer = {&all, path, is_wrapper(call, "sbatch")};
    const int status = submit(call, &answer, source.script.data, &command);
    if (status != 0 && !call->job)
        explain_first_line(call, source.script.data);
    finish(call, status);
}
