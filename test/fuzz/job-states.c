/* What `runs` reads about jobs: Slurm's answers and the index of their runs. A jail chooses the names in both. */
#include <stdlib.h>

#include "slurm/states.h"
#include "state/job_index.h"

enum { TASKS_MAX = 1000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A list must come back from its own text. */
static void check_tasks(const char *tasks)
{
    TaskList list = {0}, again = {0};
    tasks_parse(tasks, TASKS_MAX, &list);
    AUTO_FREE char *text = tasks_text(&list);
    tasks_parse(text, TASKS_MAX, &again);
    if (list.count != again.count || (list.count && memcmp(list.items, again.items, list.count * sizeof(int64_t)) != 0))
        abort();
    free(list.items);
    free(again.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *listing = xstrndup((const char *)data, size), *index = xstrdup(listing);
    StateRows rows = {0};
    JobRuns runs = {0};
    states_parse(listing, "@", &rows);
    FOR_EACH (row, &rows)
        if (row->tasks)
            check_tasks(row->tasks);
    job_index_parse(index, "session", &runs);
    FOR_EACH (run, &runs)
        if (strchr(run->run, '/'))
            abort();
    free(rows.items);
    free(runs.items);
    return 0;
}
