/* What it takes to plan a running jail again. The launcher holds it, unread, for agent-sandbox-ctl. */
#pragma once

#include "plan/plan.h"

/* An empty text stands for none. */
typedef struct {
    Buf policy;  /* frozen, with the live grants so far */
    Strings env; /* the variables that say where our own files are */
    const char *prefix;
    const char *dir;      /* where the user typed the command */
    Strings resume;       /* the command that resumes the agent, if it is one */
    Strings used_outside; /* programs and files that the run's helpers use outside the jail, for as long as it runs */
    const char *env_file, *draft_tree;
    const char *mount_obstacle; /* why no path can be added to this jail */
    bool keeps_blocks;          /* as in Rules */
    unsigned inner_limits;      /* those of the agent's own sandbox, if the jail stands in for that */
} RunBasis;

RunBasis basis_of(const Plan *plan);
Buf basis_encode(const RunBasis *basis);
/* What is read lives as long as the process. */
bool basis_decode(Reader in, RunBasis *basis);
