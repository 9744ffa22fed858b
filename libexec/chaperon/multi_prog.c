/* srun --multi-prog. Slurm would start the file's programs itself, so the file goes into the ticket instead. */
#include "slurm/multi_prog.h"

#include "submit.h"

static TaskCount tasks_asked(const Options *options)
{
    const char *text = options_value(options, "ntasks");
    uint64_t count;
    const bool is_set = text && parse_unsigned(text, INT32_MAX, &count) && count;
    return (TaskCount){is_set ? (uint32_t)count : 1, is_set};
}

void take_multi_prog(Call *call, const Options *options, Payload *payload, Command *command)
{
    const char *name = payload->command.items[0], *groups = options_value(options, "het-group");
    if (options_find(options, "bcast"))
        refuse(call, "--bcast cannot be combined with --multi-prog; send the programs with sbcast");
    /* There a task's rank is not its place in the component, by which Slurm would choose the line. */
    if (strings_have(&command->arguments, ":") || (groups && strpbrk(groups, ",-")))
        refuse(call, "in a jail, --multi-prog works only in a step's first component; give the others a command each");
    const SlurmNote file = ask_about(call, SLURM_READ, 0, *name ? name : ".");
    if (file.number)
        refuse(call, "Could not open multi_prog config file %s: %s", name, strerror((int)file.number));
    TaskCount tasks = tasks_asked(options);
    Error error;
    if (!multi_prog_check(file.bytes.data, &tasks, &error))
        refuse(call, "Configuration file %s invalid: %s", name, error.text);
    if (tasks.is_set && !options_find(options, "ntasks"))
        strings_take(&command->arguments, format("--ntasks=%u", tasks.count));
    payload->script = file.bytes;
}
