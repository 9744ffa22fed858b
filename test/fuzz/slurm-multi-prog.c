/* The file of srun --multi-prog. A file that passes the check has a line for each task. */
#include <stdlib.h>

#include "slurm/multi_prog.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    TaskCount tasks = {size % 2 ? 4 : 1, size % 2};
    Error error;
    const bool is_valid = multi_prog_check(text, &tasks, &error);
    AUTO_STRINGS Strings command = {0};
    if (!multi_prog_command(text, tasks.count - 1, &command, &error) && is_valid && !strstr(error.text, "quote"))
        abort();
    return 0;
}
