/* What a program does between making a Plan and launching it. */
#pragma once

#include "launch/spec.h"

/* restricted.c: surveys and plans, until every [data] and [partition] section that the jail comes under is applied. */
const Plan *plan_restricted(const Policy *policy, const Request *request);
/* One step of that: `policy` under the further sections that its Plan comes under, or NULL if there is none. */
const Policy *policy_for_plan(const Policy *policy, const Plan *plan);

/* announce.c: prints the warnings, after the banner unless policy is quiet. */
void plan_announce(const Plan *plan, bool with_banner);

/* remember.c: stores what later launches must know about this one. Call it before the jail starts. */
void plan_remember(const Plan *plan);

/* launch_spec.c. It shares memory with the Plan, and has no draft. */
LaunchSpec launch_spec_of(const Plan *plan);
/* The view as a Site has it. */
Strings writable_places(const View *view);
/* resume.c */
ResumeSpec resume_spec_of(const Plan *plan);
/* log_spec.c */
LogSpec log_spec_of(const Plan *plan);
/* The agent that the jail is started to run, or else the active ones joined by "+", or NULL. The caller frees. */
char *agent_label(const Policy *policy);
/* The fields of their records, as JSON, without repeats and without the secrets that `env` holds. */
Strings overruled_fields(const Policy *policy, const OverruledList *list, const Strings *env);

/*
 * draft.c: from here on, this process and its children see the draft at the project's path. It needs a single thread,
 * and sets the request's run id and draft tree. If we end before the launcher takes over, a new draft is removed again.
 */
DraftSpec draft_enter(const Policy *policy, const char *resumed, Request *request);
/* Joins the namespaces of a draft that is mounted already. */
void draft_join(int user, int mounts, const char *project);
/* Drops the capabilities that came with a draft's user namespace. */
void draft_give_up_rights(void);

/* exec.c: this process becomes the launcher, with the same id, arguments and descriptors. Dies on failure. */
_Noreturn void exec_launcher(const Plan *plan, DraftSpec draft, char *const *argv);

/* job_keys.c: the `routes` and `keys` of a Site. `in_ticket` has the variables that a job gets anyway. */
Strings job_routes(const Plan *plan);
Strings job_key_variables(const Plan *plan, const Strings *in_ticket);

/* Moves our state to STATE_DIR if it is not there yet, and dies if the place that it has moved to is unusable. */
void settle_state(const Policy *policy);
/* For a job: waits if the state is being moved. The end of a move shows only in that the job's ticket is missing. */
void await_state_move(bool is_suspected);
