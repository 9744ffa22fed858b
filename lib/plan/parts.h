/* The parts of a plan that the planner puts together. */
#pragma once

#include "plan/plan.h"
#include "policy/variable_rules.h"

/* A rule for each entry of a list of paths, with patterns expanded. An admin's hiding rule is binding. */
void plan_add_entries(Plan *plan, const Entries *entries, KeyId key, RuleKind kind);
/* A rule that a single-valued key stands for; it binds if the admin has set the key. */
Rule plan_rule_for(const Plan *plan, KeyId key, RuleKind kind, const char *path);

/* Fills in plan->writable and the view's tainted directories, which every other part relies on. */
void plan_taint(Plan *plan);
void plan_modules(Plan *plan);
void plan_filesystem(Plan *plan);
void plan_our_files(Plan *plan);
void plan_home(Plan *plan);
void plan_seeds(Plan *plan);
void plan_seed(Plan *plan, const char *path, Origin origin);
void plan_accounts(Plan *plan);
void plan_devices(Plan *plan);
void plan_mail(Plan *plan);
void plan_bus(Plan *plan);
void plan_variables(Plan *plan);
void plan_agents(Plan *plan);
void plan_agent_command(Plan *plan);
/* After plan_network. */
void plan_credentials(Plan *plan);
void plan_toolchains(Plan *plan);
/* The project is listed in a thread while the parts between these two are made. */
void plan_begin_scan(Plan *plan);
void plan_project_secrets(Plan *plan);
void plan_find_repository(Plan *plan);
void plan_git(Plan *plan);
/* After plan_project_secrets, which finds them. */
void plan_nested_repositories(Plan *plan);
void plan_guard(Plan *plan);
void plan_note(Plan *plan);
/* After the view has settled. */
void plan_path_variables(Plan *plan);

/* nesting.c, after the view has settled: whether the jail could rename a mount point there. */
bool plan_can_move(const Plan *plan, const char *path);
/* The protected path for whose sake the plan must be made again without nesting, or NULL. */
const char *plan_must_not_nest(Plan *plan);
void plan_tell_not_nesting(Plan *plan, const char *path);
/* The agents' profiles then turn their own sandboxes off. */
const Policy *without_nesting(const Policy *policy, const char *why);

Decision device_decision(const Plan *plan, const char *path);

/* The text of a file that no planted link leads to, or NULL. The caller frees. */
char *plan_read_file(const Plan *plan, const char *path);

/* Notes that what the entry names on the host reaches the jail in some other way than under its own name. */
void plan_note_use(Plan *plan, const char *why, const Entry *entry, Access access);
/* After the view has settled: dies if an admin's rule forbids one of those. */
void plan_check_uses(const Plan *plan);
/* After the view has settled. */
void plan_warn_of_unfiltered(Plan *plan);

bool agent_login_exists(const Plan *plan, const Entry *file);

/* What an exported variable of that name meets with. */
Decision plan_variable_decision(const Plan *plan, const char *name);
/* Its value in `env`, unless the admin keeps it from every jail, and so from being used on a jail's behalf. */
const char *plan_usable_value(const Plan *plan, const Strings *env, const char *name);
/* SANDBOX_ENV as NAME=VALUE, with the variables in NAME:=TEXT filled in. */
Strings plan_sandbox_env(const Plan *plan);
/* Sets NAME=VALUE for that entry of the key, unless the admin forbids it, which is warned of. */
void plan_assign_for(Plan *plan, KeyId key, const Entry *entry, const char *assignment);
/* The same for each entry, which is itself NAME=VALUE. */
void plan_assign(Plan *plan, KeyId key, const Entries *assignments);
/* The value that the command will see, or NULL. */
const char *plan_get_env(const Plan *plan, const char *name);

const char *access_text(Access access);
