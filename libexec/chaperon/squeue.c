/* Runs the real squeue once for each call, and filters out the jobs that are not in scope as they are printed. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/environment.h"
#include "base/system.h"
#include "call.h"
#include "slurm/records.h"

#define USUAL_FORMAT "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
#define LONG_FORMAT "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
#define START_FORMAT "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"
#define STATE_FORMAT "%.18i %.2t"
#define STEP_FORMAT "%.15i %.8j %.9P %.8u %.9M %N"

enum { RELOAD_MS = 500 };

typedef struct {
    const Options *options;
    QueueFilter filter;
    Ids ids;
    int64_t loaded_at;
} Listing;

typedef struct {
    const char *text;
    bool named_fields; /* for --Format */
} Layout;

static Layout layout_for(Call *call, const Options *options)
{
    const char *letters = options_value(options, "format"), *fields = options_value(options, "Format");
    if (letters && fields)
        refuse(call, "-O (--Format) is incompatible with -o (--format)");
    const bool steps = options_find(options, "steps"), wide = options_find(options, "long");
    if (!letters && !fields && !wide && !steps) {
        letters = env_get(&call->asked.env, "SQUEUE_FORMAT");
        fields = letters ? NULL : env_get(&call->asked.env, "SQUEUE_FORMAT2");
    }
    if (letters || fields)
        return (Layout){letters ? letters : fields, !letters};
    if (options_find(options, "only-job-state"))
        return (Layout){STATE_FORMAT, false};
    if (options_find(options, "start"))
        return (Layout){START_FORMAT, false};
    return (Layout){steps ? STEP_FORMAT : wide ? LONG_FORMAT : USUAL_FORMAT, false};
}

static void load_ids(Call *call, Listing *listing)
{
    free(listing->ids.items);
    if (options_find(listing->options, "clusters") || scope_is_user(call)) {
        const JobRows rows = queued_jobs(call, listing->options, NULL);
        listing->ids = ids_in_scope(&rows, false);
    } else {
        listing->ids = recorded_ids(call);
    }
    listing->loaded_at = now_ms();
}

static char *translate(const char *text)
{
    return displayed(text, AS_TEXT);
}

/* The ledger is read only after Slurm has answered, so that new jobs show, and again for each round of --iterate. */
static void filter_output(Call *call, Command *command, Buf *output, bool last)
{
    Listing *listing = command->context;
    const bool stale = options_find(listing->options, "iterate") && now_ms() - listing->loaded_at > RELOAD_MS;
    if (listing->filter.ids && (!listing->loaded_at || stale))
        load_ids(call, listing);
    AUTO_BUF Buf shown = {0};
    char *line = output->data, *const end = output->data + output->size;
    for (char *stop; line < end && ((stop = memchr(line, '\n', (size_t)(end - line))) || last);) {
        char *next = stop ? stop + 1 : end;
        const char saved = *next;
        *next = '\0';
        queue_filter_line(&listing->filter, line, &shown);
        *next = saved;
        line = next;
    }
    output->size = (size_t)(end - line);
    memmove(output->data, line, output->size + 1);
    emit(call, shown.data, shown.size);
}

/* "%all" cannot be combined with our record marks, so Slurm is given the list of jobs to show instead. */
static _Noreturn void show_all_fields(Call *call, const Options *options, const Strings *operands, Command *command)
{
    if (options_find(options, "iterate") || options_find(options, "steps"))
        refuse(call, "--format=%%all cannot be combined with --iterate or --steps here; name the fields");
    const char *asked = operands->count ? operands->items[0] : options_value(options, "jobs");
    AUTO_STRINGS Strings named = job_ids(call, asked ? asked : "");
    require_scope(call, options, &named, false);
    const JobRows rows = asked ? (JobRows){0} : queued_jobs(call, options, NULL);
    const Ids ids = ids_in_scope(&rows, true);
    strings_add(&command->arguments, "--format=%all");
    for (size_t at = 0;;) {
        AUTO_FREE char *list = named.count ? strings_join(&named, ",") : id_list(&ids, &at);
        /* Given a single id, squeue complains if that job is gone. */
        strings_take(&command->arguments, format("--jobs=%s%s", list, named.count ? "" : "," NO_JOB));
        AUTO_BUF Buf output = {0};
        const int status = run_into(call, command, &output);
        AUTO_FREE char *shown = displayed(output.data, AS_TEXT);
        emit(call, shown, strlen(shown));
        if (status || at >= ids.count)
            finish(call, status);
        command->arguments.items[command->arguments.count - 1] = xstrdup("--noheader");
    }
}

static void add_operands(const Strings *operands, Command *command)
{
    if (operands->count) {
        strings_add(&command->arguments, "--");
        strings_add_all(&command->arguments, operands->items);
    }
}

/* squeue does not accept --long with a format. So we use the equivalent format, and print the date line ourselves. */
static void replace_long(Call *call, Options *options)
{
    if (!options_find(options, "long") || options_find(options, "format") || options_find(options, "Format"))
        return;
    options_drop(options, "long");
    if (options_find(options, "noheader") || options_find(options, "iterate") || options_find(options, "verbose"))
        return;
    char date[64];
    struct tm parts;
    const time_t now = time(NULL);
    if (caller_zone(call))
        setenv("TZ", caller_zone(call), 1);
    tzset();
    if (localtime_r(&now, &parts))
        emit(call, date, strftime(date, sizeof date, "%a %b %d %H:%M:%S %Y\n", &parts));
}

static void explain_named(Call *call, const Options *options, const Strings *operands)
{
    const char *list = options_value(options, options_find(options, "steps") ? "steps" : "jobs");
    AUTO_STRINGS Strings named = split_ids(operands->count ? operands->items[0] : list);
    explain_omitted(call, options, &named);
}

void serve_squeue(Call *call)
{
    Strings operands = {0};
    Options options = read_options(call, &operands);
    const Layout layout = layout_for(call, &options);
    if (notation_of(&options) == AS_TEXT)
        replace_long(call, &options);
    Command command = {0};
    pass_options(call, &options, &command);
    /* With this option squeue takes no user, and lists everyone's jobs. */
    const bool only_state = options_find(&options, "only-job-state");
    if (!only_state)
        add_user(call, "user", &command);
    const bool has_all_fields = !layout.named_fields && strcasecmp(layout.text, "%all") == 0;
    if (!has_all_fields)
        explain_named(call, &options, &operands);
    if (notation_of(&options) != AS_TEXT) {
        const JobRows rows = queued_jobs(call, &options, NULL);
        const Ids ids = ids_in_scope(&rows, true);
        add_operands(&operands, &command);
        show_document(call, &command, notation_of(&options), &ids);
    }
    if (has_all_fields)
        show_all_fields(call, &options, &operands, &command);

    AUTO_FREE char *secret = random_hex(6);
    Listing listing = {.options = &options, .filter = {.mark = format("\1%s", secret), .translate = translate}};
    listing.filter.ids = scope_is_user(call) && !only_state ? NULL : &listing.ids;
    AUTO_FREE char *marked = layout.named_fields
                                 ? queue_mark_fields(listing.filter.mark, layout.text, options_find(&options, "steps"))
                                 : queue_mark_format(listing.filter.mark, layout.text);
    strings_take(&command.arguments, format("--%s=%s", layout.named_fields ? "Format" : "format", marked));
    add_operands(&operands, &command);
    command.on_output = filter_output;
    command.context = &listing;
    finish(call, run(call, &command));
}
