/* What the chaperon is told about its jail and the cluster. All of it is trusted. */
#pragma once

#include "base/wire.h"

#define USUAL_SLURM_DIR "/etc/slurm"

typedef struct {
    Buf policy;            /* frozen */
    char *session;         /* the id of the run that a person started; its jobs inherit it */
    char *state_dir;       /* see slurm_state_dir */
    char *cluster;         /* empty if slurm.conf does not say */
    const char *draft;     /* the directory of the draft that is mounted on the project; or empty */
    Strings programs;      /* NAME=PATH */
    Strings env;           /* what Slurm's programs run with */
    Strings toolchain_env; /* as in a Request */
    Strings routes;        /* as in a JobContext */
    Strings keys;          /* the secret variables that those need; see keys.h */
    Strings allocation;    /* Slurm's variables, if this jail runs in an allocation */
    Strings writable;      /* the view, parents first: "+PATH" where writes reach the host, "-PATH" where not */
    const char *jail;      /* in a job, as in its JobSpec; else empty */
    bool is_held;          /* the holder step keeps this jail */
    bool is_job;           /* the jail is a job's, and not one that a person started */
    bool borrowed;         /* the user made that allocation: srun may use no other, and the jail may not change it */
    bool appends;          /* the site's JobFileAppend */
    bool has_job_submit;   /* slurm.conf names JobSubmitPlugins */
    bool has_cli_filter;   /* and CliFilterPlugins */
    LIST(Buf) earlier_policies; /* those that live grants have replaced */
} Site;

void site_encode(const Site *site, Buf *out);
bool site_decode(const void *bytes, size_t size, Site *site);

/* A live grant replaces the policy and the view. Updates are appended to one file, and the last whole one counts. */
void site_put_update(Buf *out, const Buf *policy, const Strings *writable);
void site_take_updates(Site *site, Reader in);

/* Whether the jail runs in an allocation in which that variable has this value. */
bool site_allocation_has(const Site *site, const char *name, const char *value);

/* `path` is absolute and without symlinks. */
bool site_can_write(const Site *site, const char *path);

/* STATE/slurm/v1: tickets, the ledger and logs. Compute nodes must share it. The caller frees. */
char *slurm_state_dir(void);

/* Whether we set this variable for Slurm's programs, in which case it is not one that Slurm set for a job. */
bool site_variable(const char *name);
/* Those of them that are copied from the launch environment; ends with NULL. */
extern const char *const site_copied_variables[];
