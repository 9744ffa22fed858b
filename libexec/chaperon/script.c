/* scontrol write batch_script. Slurm has only our starter script, which names the ticket that holds the user's. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "call.h"
#include "slurm/ticket.h"

/* A script is a file's content, so even SLURM_SCOPE = user does not show one that came from outside the project. */
static void require_from_project(Call *call, const Options *options, const char *id)
{
    const JobRows rows = queued_jobs(call, options, NULL);
    bool is_known = false;
    FOR_EACH (row, &rows) {
        if (row->raw != leading_id(id))
            continue;
        const char *cluster = options_find(options, "clusters") ? row->cluster : call->chaperon->site.cluster;
        const Ids recorded = job_ledger_read(call->chaperon->ledger_dir, NULL, cluster);
        if (!ids_have(&recorded, leading_id(row->id)))
            refuse(call, "the script of job %s is refused: no jail of this project submitted it. " IS_POLICY, id);
        is_known = true;
    }
    if (!is_known)
        refuse(call, "job script retrieval failed: Invalid job id specified");
}

/* NULL if the text is not our starter. */
static char *ticket_named_in(const Call *call, const char *starter)
{
    AUTO_FREE char *opening = format(" batch '%s/tickets/", call->chaperon->site.state_dir);
    const char *found = strstr(starter, opening);
    const char *path = found ? strchr(found, '\'') + 1 : NULL;
    return path ? xstrndup(path, strcspn(path, "'")) : NULL;
}

/* Ends the call if Slurm has no script, which scontrol reports on stderr, but not by its status. */
static Buf users_script(Call *call, Command *command, const char *id)
{
    AUTO_BUF Buf starter = {0};
    STRINGS_ADD(&command->arguments, id, "-");
    const int status = run_into(call, command, &starter);
    if (status || !starter.size)
        finish(call, status);
    AUTO_FREE char *path = ticket_named_in(call, starter.data);
    Ticket ticket = {0};
    struct timespec made;
    if (!path)
        refuse(call, "the script of job %s is refused: no jail submitted it. " IS_POLICY, id);
    if (!ticket_read(path, &ticket, &made))
        refuse(call, "cannot read the script of job %s in %s: %s", id, path, strerror(errno));
    return ticket.payload.script;
}

/* The stub opens the file, inside the jail. */
static void write_file(Call *call, const char *name, const Buf *script)
{
    AUTO_NOTE SlurmNote file = ask_about(call, SLURM_OPEN, O_WRONLY | O_CREAT | O_TRUNC, name);
    if (file.number || file.fd < 0)
        refuse(call, "failed to open file `%s`: %s", name, strerror((int)file.number));
    const int output = call->fds[STDOUT_FILENO];
    call->fds[STDOUT_FILENO] = file.fd;
    emit(call, script->data, script->size);
    call->fds[STDOUT_FILENO] = output;
}

void write_batch_script(Call *call, const Options *options, const Strings *words, Command *command)
{
    const Strings ids = job_ids(call, words->count ? words->items[0] : "");
    if (ids.count != 1 || words->count > 2)
        refuse(call, "write batch_script takes one job id, and then a file name or none");
    const char *id = ids.items[0];
    require_scope(call, options, &ids, false);
    require_from_project(call, options, id);
    const Buf script = users_script(call, command, id);
    const char *name = words->count > 1 ? words->items[1] : format("slurm-%u.sh", leading_id(id));
    if (equal(name, "-")) {
        emit(call, script.data, script.size);
        finish(call, 0);
    }
    write_file(call, name, &script);
    AUTO_FREE char *done = format("batch script for job %u written to %s\n", leading_id(id), name);
    if (!options_find(options, "quiet"))
        emit(call, done, strlen(done));
    finish(call, 0);
}
