#include "slurm/states.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

#include "slurm/ledger.h"

enum { ID, RAW, CLUSTER, STATE, NODES, NAME, FIELD_COUNT };

void states_squeue_arguments(const char *mark, Strings *argv)
{
    AUTO_FREE char *fields =
        replaced("--Format=JobArrayID:0|,JobID:0|,Cluster:0|,State:0|,NodeList:0|,Name:0|", "|", mark);
    STRINGS_ADD(argv, "--all", "--noheader", "--states=all", fields);
}

void states_sacct_arguments(const char *mark, Strings *argv)
{
    AUTO_FREE char *delimiter = format("--delimiter=%s", mark);
    STRINGS_ADD(argv, "--allocations", "--noheader", "--parsable", delimiter,
                "--format=JobID,JobIDRaw,Cluster,State,NodeList,JobName");
}

static void add_row(char *const *fields, StateRows *rows)
{
    /* Before the id come the last row's newline and any warnings. */
    const char *newline = strrchr(fields[ID], '\n'), *id = newline ? newline + 1 : fields[ID];
    const char *part = id + strspn(id, "0123456789");
    fields[STATE][strcspn(fields[STATE], " ")] = '\0'; /* "CANCELLED by 1000" */
    if (leading_id(id) && *fields[STATE])
        PUSH(rows, (StateRow){.job = leading_id(id),
                              .raw = leading_id(fields[RAW]),
                              .tasks = *part == '_' ? part + 1 : NULL,
                              .is_follower = *part == '+' && leading_id(part + 1),
                              .cluster = fields[CLUSTER],
                              .state = fields[STATE],
                              .nodes = equal(fields[NODES], "None assigned") ? "" : fields[NODES],
                              .name = fields[NAME]});
}

void states_parse(char *text, const char *mark, StateRows *rows)
{
    char *fields[FIELD_COUNT];
    size_t count = 0;
    for (char *end; (end = strstr(text, mark)); text = end + strlen(mark)) {
        *end = '\0';
        fields[count] = text;
        count = (count + 1) % FIELD_COUNT;
        if (!count)
            add_row(fields, rows);
    }
}

bool state_is_unfinished(const char *state)
{
    return !strings_have(WORDS("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL",
                               "OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT"),
                         state);
}

bool state_has_processes(const char *state)
{
    return strings_have(WORDS("RUNNING", "COMPLETING", "RESIZING", "SIGNALING", "STOPPED", "SUSPENDED"), state);
}

static uint32_t next_number(const char **text)
{
    const uint32_t number = leading_id(*text);
    *text += strspn(*text, "0123456789");
    return number;
}

void tasks_parse(const char *tasks, size_t max, TaskList *list)
{
    for (tasks += *tasks == '['; isdigit((unsigned char)*tasks); tasks++) {
        int64_t first = next_number(&tasks), last = first, step = 1;
        if (*tasks == '-') {
            tasks++;
            last = next_number(&tasks);
        }
        if (*tasks == ':') {
            tasks++;
            step = next_number(&tasks);
        }
        for (; first <= last && list->count < max; first += MAX(step, 1))
            PUSH(list, first);
        if (*tasks != ',')
            return;
    }
}

char *tasks_text(const TaskList *list)
{
    Buf text = {0};
    for (size_t first = 0, last = 0; first < list->count; first = ++last) {
        while (last + 1 < list->count && list->items[last + 1] == list->items[last] + 1)
            last++;
        buf_format(&text, "%s%" PRId64, first ? "," : "", list->items[first]);
        if (last > first)
            buf_format(&text, "-%" PRId64, list->items[last]);
    }
    return buf_take(&text);
}
