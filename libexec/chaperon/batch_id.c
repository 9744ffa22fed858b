/*
 * Learns the id of the job that sbatch has submitted. A wrapper may word its answer in any way, or print other numbers,
 * so then the controller is asked which job names our ticket.
 */
#include <string.h>

#include "base/path.h"
#include "submit.h"

#define ANNOUNCEMENT "Submitted batch job "
#define ON_CLUSTER " on cluster "

/* A wrapper may have submitted a copy of the script, but the name of Slurm's log has the ticket's too. */
static bool find_on(Call *call, const BatchAnswer *answer, const char *clusters)
{
    if (call->job)
        return true;
    AUTO_STRINGS Strings lines = list_users_jobs(
        call, clusters, WORDS("--states=all", "--Format=JobArrayID:0|,Cluster:0|,Command:0|,STDOUT:0|"));
    FOR_EACH (line, &lines) {
        AUTO_STRINGS Strings fields = split(*line, "|");
        if (fields.count > 2 && leading_id(*line) && strstr(*line, path_name(answer->ticket)))
            record_job(call, leading_id(*line), clusters ? fields.items[1] : NULL);
    }
    return call->job;
}

bool find_batch_job(Call *call, Command *command)
{
    const BatchAnswer *answer = command->context;
    return find_on(call, answer, options_value(answer->options, "clusters"));
}

/* The id in "Submitted batch job 12 on cluster c", or in "12;c" if that form was asked for; else 0. */
static uint32_t announced_id(const char *line, bool is_parsable, const char **cluster)
{
    const bool has_words = starts_with(line, ANNOUNCEMENT);
    const char *id = line + (has_words ? strlen(ANNOUNCEMENT) : 0);
    const char *rest = id + strspn(id, "0123456789");
    *cluster = *rest == ';' ? rest + 1 : starts_with(rest, ON_CLUSTER) ? rest + strlen(ON_CLUSTER) : NULL;
    return (has_words || is_parsable) && (*cluster || !*rest) ? leading_id(id) : 0;
}

/* A wrapper may repeat text of the jail's, so its words only say which cluster to ask. */
static void learn_from(Call *call, Command *command, const char *text)
{
    const BatchAnswer *answer = command->context;
    const char *elsewhere = NULL;
    AUTO_STRINGS Strings lines = split(text, "\n");
    FOR_EACH (line, &lines) {
        const char *cluster;
        const uint32_t id = announced_id(*line, options_find(answer->options, "parsable"), &cluster);
        if (id && !answer->has_wrapper)
            record_job(call, id, cluster);
        else if (id && cluster)
            elsewhere = cluster;
    }
    if (answer->has_wrapper && strpbrk(text, "0123456789") && !find_batch_job(call, command) && elsewhere)
        find_on(call, answer, elsewhere);
}

void hear_batch_id(Call *call, Command *command, Buf *output, bool last)
{
    const BatchAnswer *answer = command->context;
    if (!output->size || (!last && !ends_with(output->data, "\n")))
        return;
    if (!options_find(answer->options, "test-only"))
        learn_from(call, command, output->data);
    /* A caller that has closed its stdout would end the call here, before the job is counted. */
    if (answer->has_wrapper && !call->job)
        return;
    if (answer->has_wrapper || !options_find(answer->options, "quiet"))
        emit(call, output->data, output->size);
    output->size = 0;
}
