/* A job that was submitted from a draft sees that draft in the project's place, or does not run. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "draft/jobs.h"
#include "frontend/frontend.h"
#include "job.h"
#include "kernel/namespaces.h"
#include "slurm/ledger.h"

/* The chaperon may not have learnt the id. A step in an existing job needs no note, as it ends with its submitter. */
static void note_job(const Ticket *ticket)
{
    const char *array = env_nonempty("SLURM_ARRAY_JOB_ID"), *id = array ? array : env_nonempty("SLURM_JOB_ID");
    const char *cluster = env_nonempty("SLURM_CLUSTER_NAME");
    const bool is_new = id && (ticket->payload.batch || *ticket->spec.ledger);
    if (access(ticket->spec.draft, W_OK) < 0 ||
        (is_new && !draft_note_job(ticket->spec.draft, ticket->spec.session, leading_id(id), cluster ? cluster : "")))
        die_errno("the job was not run, as nodes must be able to write in DRAFT_DIR: %s cannot write in %s",
                  host_name(), ticket->spec.draft);
}

static void mount_copy(const Draft *draft, const char *project)
{
    Error error;
    if (!user_namespace_enter(CLONE_NEWNS, &error))
        die("the job was not run, as a draft needs a user namespace, and %s has none: %s", host_name(), error.text);
    AUTO_CLOSE const int place = open_no_links(AT_FDCWD, project, O_PATH | O_DIRECTORY, 0);
    AUTO_FREE char *target = fd_link(place);
    if (place < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        mount(draft->tree, target, NULL, MS_BIND, NULL) < 0)
        die_errno("the job was not run: %s cannot mount the draft %s on %s", host_name(), draft->id, project);
    draft_give_up_rights();
}

const char *job_enter_draft(const Job *job)
{
    const char *dir = job->ticket.spec.draft;
    Draft draft;
    if (!*dir)
        return NULL;
    if (!draft_load_head(dir, &draft) || !draft.is_copy)
        die("the job was not run, because %s does not find its draft in %s. Either the draft has been discarded or "
            "applied, or the nodes do not share that directory; then set DRAFT_DIR to one that they do",
            host_name(), dir);
    if (equal(policy_text(job->policy, KEY_SANDBOX_BACKEND), "firejail"))
        die("the job was not run, as a draft needs a user namespace, in which firejail cannot start");
    note_job(&job->ticket);
    locate_moved_secrets(job->policy);
    mount_copy(&draft, job->policy->project);
    return draft.tree;
}

const char *job_last_resort(const Job *job)
{
    const JobSpec *spec = &job->ticket.spec;
    if (!*spec->draft || exists(spec->draft))
        return spec->last_resort;
    AUTO_FREE char *kept = format("/%s/tree", path_name(spec->draft)),
                   *discarded = format("/" DISCARDED_DIR "%s", kept);
    return replaced(spec->last_resort, kept, discarded);
}
