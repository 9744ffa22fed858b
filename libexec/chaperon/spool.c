/* The files for Slurm's own lines about a batch job. libexec/job/spool.c reads them. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "submit.h"

/* A site may have a read-only home in only some partitions. */
static char *proof_name(const Options *options)
{
    const char *partition = options_value(options, "partition"), *clusters = options_value(options, "clusters");
    return format(".nodes-write-%016" PRIx64,
                  hash_text(hash_text(HASH_START, partition ? partition : ""), clusters ? clusters : ""));
}

/* A later component of the job finds the link there. */
static void add_link(Call *call, const char *target, const char *path, const char *suffix, const char *user)
{
    AUTO_FREE char *link = format("%s%s%s", path, suffix, user);
    if (symlink(target, link) < 0 && errno != EEXIST)
        refuse(call, "cannot make %s: %s", link, strerror(errno));
}

void add_spool_files(Call *call, const Options *options, const Ticket *ticket, const char *path, Command *command)
{
    static const char *const first[] = {NULL, TICKET_FIRST_OUTPUT, TICKET_FIRST_ERROR};
    static const char *const later[] = {NULL, TICKET_OUTPUT, TICKET_ERROR};
    AUTO_FREE char *name = proof_name(options), *proof = path_join(call->chaperon->ticket_dir, name);
    const bool is_first = !exists(proof) && !options_find(options, "test-only");
    if (is_first)
        add_link(call, name, path, TICKET_PROOF, "");
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        if (stream == STDERR_FILENO && !*ticket->payload.label.streams[stream])
            continue;
        if (is_first)
            add_link(call, "/dev/ptmx", path, first[stream], user_name(call));
        strings_take(&command->arguments,
                     format("--%s=%s%s%s", stream_options[stream], path, is_first ? first[stream] : ".%j.%A.%a",
                            is_first ? "%u" : later[stream]));
    }
}

void note_first_job(const Call *call, const Options *options, const char *path)
{
    AUTO_FREE char *proof = format("%s" TICKET_PROOF, path), *link = format("%s" TICKET_ID, path);
    AUTO_FREE char *ids = options_find(options, "array") ? format("%%j.%u.%%a", call->job)
                                                         : format("%u.%u." NO_ARRAY_TASK, call->job, call->job);
    if (call->job && exists(proof) && symlink(ids, link) < 0)
        tell(call, "listings will not show the name of this job's log: cannot make %s: %s", link, strerror(errno));
}
