/* The steps of survey_take, for the files of this folder. Each fills in its part, and looks up the paths in it. */
#pragma once

#include "base/helper.h"
#include "paths/host.h"
#include "survey/survey.h"

/* places.c */
void survey_places(Survey *survey, const Policy *policy);
/* After the back end has been chosen. */
void survey_inside(Survey *survey, const Policy *policy);

/* taint.c: sets `writable`, and the map's tainted directories, which every later step relies on. */
void survey_taint(Survey *survey, const Policy *policy);
/* Once the user's own links are known: adds what the jail can write through them. */
void note_linked_grants(Survey *survey, const Policy *policy);
void note_writable(Survey *survey, const char *real);
bool may_run_outside(const Survey *survey, const char *path);

/* pointers.c, in the order of calling. The first sets the map's own links. */
void survey_links(Survey *survey, const Policy *policy);
void add_pointer_inputs(Strings *input, const Survey *survey, const Policy *policy);
void keep_pointer_findings(Survey *survey);

/* modules.c */
void survey_modules(Survey *survey, const Policy *policy);

/* environment.c */
Helper scrub_start(const Survey *survey, const Policy *policy);
void scrub_finish(Survey *survey, Helper *helper);
bool is_on_path(const char *search_path, const char *name);
void survey_path_variables(Survey *survey, const Policy *policy);

/* backend.c */
void survey_backend(Survey *survey, const Policy *policy);
Host probe_afresh(const Survey *survey, const Policy *policy);

/* listed.c: the paths that the Policy lists. */
void survey_listed(Survey *survey, const Policy *policy);
void look_up_entries(const Survey *survey, const Entries *entries, bool is_block);
/* Adds to a list of the Survey's, and looks the path up. */
void add_block(const Survey *survey, Strings *list, const char *path);

/* inspection.c. `patterns` are those of autorun_patterns. */
Helper inspection_start(const Survey *survey, const Policy *policy, const AutorunFiles *patterns);
void inspection_finish(Survey *survey, const Policy *policy, Helper *helper);
/* Checks one answer, and adds it to `found`. False if it is malformed, or says what that stage may not. */
bool findings_accept(Survey *survey, const Policy *policy, Reader in, bool is_first_stage);

/* secrets.c, in the order of calling. */
void recall_secrets(Survey *survey, const Policy *policy);
void receive_scan(Survey *survey, const Policy *policy, Helper *helper);
void keep_true_secrets(Survey *survey, const Policy *policy);

/* autorun.c */
AutorunFiles autorun_patterns(const Policy *policy);
void survey_autorun(Survey *survey, const Policy *policy, const AutorunFiles *patterns);
void add_autorun(Survey *survey, Guarded file, Origin origin);

/* tools.c. The others are its parts, in tool_*.c. */
void survey_tools(Survey *survey, const Policy *given);
/* A copy of the policy in which TOOL_KEPT and TOOL_READONLY hold only expanded paths. */
const Policy *with_tool_settings(Survey *survey, const Policy *policy);
void find_tool_files(Survey *survey, const Policy *policy);
void find_shadows(Survey *survey, const Policy *policy);
/* After `inspect` has found the toolchains. */
void survey_tool_filters(Survey *survey, const Policy *policy);
void find_hard_links(Survey *survey, const Policy *policy);

void survey_keys(Survey *survey, const Policy *policy);
/* job_routes.c */
void keep_submitters_routes(Survey *survey, const Policy *policy);
/* After `inspect` has found the repository. */
void survey_signing(Survey *survey, const Policy *policy);
void survey_authorities(Survey *survey);
/* After `inspect` has answered. */
void survey_settings_authorities(Survey *survey);
/* Has the key broker and the jail trust the certificates in that file too. */
void survey_add_authority(Survey *survey, const char *path);
void survey_agents(Survey *survey, const Policy *policy);
/* logins.c. Gives an agent's login route its command. False if it is such a route, and has no login to keep here. */
bool find_login_command(const Survey *survey, const Policy *policy, KeySource *source);
void survey_kept_login(Survey *survey, const Policy *policy, const Agent *agent);
void survey_project_data(Survey *survey, const Policy *policy, const Agent *agent, const Entry *entry);
void survey_accounts(Survey *survey, const Policy *policy);
void survey_devices(Survey *survey, const Policy *policy);
/* After survey_links, and before any other step asks what is tainted. */
void survey_job_paths(Survey *survey, const Policy *policy);
void survey_group(Survey *survey, const Policy *policy);
void survey_system(Survey *survey, const Policy *policy);
void survey_host_name(Survey *survey);
void survey_owners(Survey *survey, const Policy *policy);
void survey_slurm(Survey *survey, const Policy *policy);
/* After survey_slurm. */
void survey_schedulers(Survey *survey, const Policy *policy);

/* The lines of share/stubs/HELPER.names. */
Strings stub_names(const char *helper);
