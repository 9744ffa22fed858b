/* The parts of a Plan, one file in parts/ for each feature. phases.c calls them. None of them does any I/O. */
#pragma once

#include "plan/plan.h"
#include "policy/filter.h"

/* notices.c */
void notice(Notices *notices, const char *pattern, ...) PRINTF(2, 3);
/* For a notice that is given only once. */
bool is_first_time(const Survey *survey, Notices *notices, const char *topic);
/* A rule that the back end cannot carry out. Dies if it is an admin's block; else warns. */
void cannot_enforce_rule(const Backend *backend, Notices *notices, const Rule *rule, const char *outcome);
/* A promise that this jail lacks. If `key` asks for it, an admin's value stops the launch and a user's is warned of. */
void cannot_enforce_key(const Policy *policy, const Backend *backend, Notices *notices, KeyId key, PromiseId promise);

/* Phase 1, the policy that is enforced. */
/* nesting.c: `asked`, or a copy with NESTED_SANDBOXES off. */
const Policy *choose_nesting(const Policy *asked, const Survey *survey, Notices *notices);
/* inner_limits.c: `policy`, or a stricter copy. `mode` is then set as Plan.inner_mode. */
const Policy *stand_in_for_inner_sandbox(const Policy *policy, const Survey *survey, const char **mode,
                                         Notices *notices);
/* schedulers.c: a copy that blocks the ports of other batch schedulers than Slurm. */
const Policy *block_scheduler_ports(const Policy *policy, const Survey *survey);

/* Phase 2, the network. */
NetworkPlan plan_network(const Policy *policy, const Survey *survey, Notices *notices);
/* Where an allow list has an agent's own hosts, adds those of the cloud that it is switched to. */
void allow_provider_hosts(const Policy *policy, const Survey *survey, Filter *filter);
void plan_gate_ports(const Policy *policy, const Survey *survey, NetworkPlan *network, Notices *notices);
void plan_site_proxy(const Policy *policy, const Survey *survey, GateSettings *gate, Notices *notices);
/* For --publish HOST_PORT:NODE:PORT. The first gives the reason why this run cannot have that, or NULL. */
const char *job_server_obstacle(const Policy *policy, const NetworkPlan *network);
void plan_job_servers(const Policy *policy, NetworkPlan *network, Notices *notices);
/* For the open network, on a host that has such a scheduler. */
void close_scheduler_ports(const Policy *policy, const Survey *survey, NetworkPlan *network, Notices *notices);
/* Adds the port unless it is blocked or in use. */
void add_login_port(const NetworkPlan *network, const char *text, PortPairs *pairs);

/* Phase 3, the variables and the keys. An Assigner has what is needed to set a variable that a key names. */
typedef struct {
    const Policy *policy;
    const Survey *survey;
    Environment *env;
    Notices *notices;
} Assigner;

Environment scrubbed_environment(const Survey *survey);
void environment_set(Environment *env, const char *name, const char *value);
void environment_remove(Environment *env, const char *name);
/* Sets NAME=VALUE for that entry of the key, unless the admin forbids it, which is warned of. */
void assign(const Assigner *to, KeyId key, const Entry *entry, const char *assignment);
/* The same for a text from configuration, where JAIL_RUN_DIR stands for wherever the jail sees that directory. */
void assign_configured(const Assigner *to, KeyId key, const Entry *entry, const char *assignment);
void set_policy_variables(const Assigner *to);
void set_tool_variables(const Assigner *to);
/* For a back end that cannot mount our directories at the usual paths. */
void redirect_links(const Survey *survey, View *view);
void redirect_variables(const Survey *survey, const View *view, Environment *env);
/* Dies if a program that a jail has installed would be run as the agent. */
void check_agent_programs(const Survey *survey, const Environment *env);
void set_agent_variables(const Assigner *to);
void set_browser_variables(const Policy *policy, Environment *env);
void set_system_file_variables(const Assigner *to);
/* Sets a variable whose name is in lower case, and the one in upper case too. */
void set_both_cases(Environment *env, const char *name, const char *value);
void set_proxy_variables(const Policy *policy, const NetworkPlan *network, Environment *env, Notices *notices);
PortPairs plan_logins(const Policy *policy, const Survey *survey, const NetworkPlan *network, const Environment *env,
                      Notices *notices);
bool agent_has_login(const Policy *policy, const Survey *survey, const Agent *agent);
bool agent_login_exists(const Policy *policy, const Survey *survey, const Entry *file);
/* Puts stand-ins in place of the keys that the routes keep outside. */
Routes plan_routes(const Assigner *to, const NetworkPlan *network, const char *inner_mode);
void warn_of_route_mistakes(const KeySource *source, Notices *notices);
/* Has the jail's connections to intercepted hosts reach the broker, and trust it. */
BrokerSettings plan_broker(const Assigner *to, const NetworkPlan *network, const Routes *routes);
GitRelayPlan plan_git_relay(const Policy *policy, const Survey *survey, const NetworkPlan *network, Notices *notices);
/* Why the admin's policy allows no git relay, or NULL. */
const char *git_relay_objection(const Policy *policy);
/* The same source; or for the route git, one that intercepts its upstream, where the network lets it. */
KeySource with_real_remotes(const Policy *policy, const NetworkPlan *network, KeySource source);
/* Gives the stand-ins of INSIDE_URLS to the variables whose URLs lost a password. */
void set_url_logins(const Assigner *to);
typedef struct {
    bool is_provided; /* the agent has a cloud's credential */
    bool is_needed;   /* it is switched to a cloud, so no other credential will do */
    const char *fix;  /* NULL unless there is a sign that it uses one */
} ProviderUse;
ProviderUse provider_use(const Policy *policy, const Survey *survey, const Agent *agent, const Environment *env);
/* agent_routes.c. If the first gives true, the route has lost its origin, and intercepts that host instead. */
bool intercept_agents_provider(const Assigner *to, const NetworkPlan *network, const KeySource *source,
                               const Target *upstream, Route *route);
/* False unless the route keeps a login outside. Otherwise `issuer` is the host at which it refreshes the tokens. */
bool equip_login_route(const Assigner *to, Route *route, Target *issuer);
/* The route that can keep this one of the agent's AGENT_LOGIN_FILES outside, or NULL. */
const char *login_route_for(const Agent *agent, const Entry *file);
void set_slurm_variables(const Survey *survey, Environment *env);

/* Phase 4, the command, and the stubs and texts that it is given. */
Command plan_command(const Policy *policy, const Survey *survey, const Environment *env);
Signing plan_signing(const Policy *policy, const Survey *survey, const Environment *env, Notices *notices);
Extras plan_extras(const Policy *policy, const Survey *survey, const NetworkPlan *network, Signing signing,
                   Notices *notices);
void add_stubs(Stubs *stubs, const Strings *names, const char *helper);
void add_agent_stubs(const Policy *policy, const Survey *survey, Stubs *stubs);
bool blocks_mail(const Policy *policy, const NetworkPlan *network);
bool offers_slurm(const Policy *policy, const Survey *survey, Notices *notices);
/* The note's line about project secrets, or an empty text. */
char *hidden_files_text(const Policy *policy, const Survey *survey);
/* The same about signing. */
const char *signing_note(Signing signing);
char *note_text(const Policy *policy, const Survey *survey, Signing signing);

/* Phase 5, the path rules. */
/* All that says which of the host's paths are shown, writable or hidden. It does not depend on the network. */
Rules access_rules(const Policy *policy, const Survey *survey, Notices *notices);
/* A rule for each entry of a list of paths, with patterns expanded. An admin's hiding rule is binding. */
void add_entries(const Survey *survey, Rules *rules, const Entries *entries, KeyId key, RuleKind kind);
/* A rule that a single-valued key stands for; it binds if the admin has set the key. */
Rule rule_for_key(const Policy *policy, KeyId key, RuleKind kind, const char *path);
void add_agent_state(const Policy *policy, const Survey *survey, Rules *rules);
void hide_key_files(const Policy *policy, const Survey *survey, Rules *rules);
void hide_kept_logins(const Survey *survey, Rules *rules);
void add_home(const Policy *policy, const Survey *survey, Rules *rules);
void add_tools(const Policy *policy, const Survey *survey, Rules *rules);
/* Whether showing the path whole would cover a place in a kept directory where the project installs. */
bool covers_kept(const Survey *survey, const char *path);
/* After add_seeds, whose copies it adds to. */
void add_tool_lines(const Policy *policy, const Survey *survey, Rules *rules);
void hide_signing_key(const Policy *policy, const Survey *survey, Rules *rules);
void add_repository(const Policy *policy, const Survey *survey, Rules *rules);
/* The same for INSIDE_LINES and INSIDE_URLS. */
void add_route_files(const Policy *policy, const Survey *survey, Rules *rules);
void protect_autorun_files(const Policy *policy, const Survey *survey, Rules *rules);
void add_private_copies(const Policy *policy, const Survey *survey, Rules *rules);
void add_toolchains(const Survey *survey, Rules *rules);
void add_accounts(const Policy *policy, const Survey *survey, Rules *rules, Notices *notices);
void hide_slurm(const Survey *survey, Rules *rules);
void hide_scheduler_sockets(const Survey *survey, Rules *rules);
void add_filesystem(const Policy *policy, const Survey *survey, Rules *rules, Notices *notices);
void add_job_paths(const Survey *survey, Rules *rules, Notices *notices);
void protect_our_files(const Policy *policy, const Survey *survey, Rules *rules, Notices *notices);
void hide_project_secrets(const Policy *policy, const Survey *survey, Rules *rules);
/* Changes the hiding rules so far, for files that git could otherwise commit as empty. */
void close_filtered_masks(const Survey *survey, Rules *rules);
/* Whether git tracks a path without symlinks. */
Tracking tracking_of(const Survey *survey, const char *path);
/* These add what we provide. */
void add_name_services(const Policy *policy, const Survey *survey, const NetworkPlan *network, Rules *rules,
                       Notices *notices);
void add_host_names(const Survey *survey, const NetworkPlan *network, Rules *rules, Notices *notices);
void cover_system_authorities(const Survey *survey, const BrokerSettings *broker, Rules *rules);
void add_owner_checked_files(const Survey *survey, Rules *rules);
void add_pointed(const Survey *survey, Rules *rules);
void add_seeds(const Policy *policy, const Survey *survey, Rules *rules);
void add_devices(const Policy *policy, const Survey *survey, NetworkMode network, Rules *rules, Notices *notices);
bool passes_device(const View *view, const char *pattern);
void tell_of_node(const Survey *survey, const View *view, Notices *notices);
void add_mail_block(const Survey *survey, Rules *rules);
void cover_scheduler_clients(const Survey *survey, Rules *rules);
void add_agent_files(const Policy *policy, const Survey *survey, const char *note, Rules *rules, Notices *notices);
void add_instructions(const Policy *policy, const Survey *survey, const Agent *agent, const char *note, Rules *rules,
                      Notices *notices);
/* Replaces a host file by its `content` and then `added`, only where the rules so far show that file. */
void cover_if_shown(Rules *rules, const char *path, const char *content, const char *added, const char *why);
/* For an entry of a directory that one of ours replaces: gives it the access that it would have had. */
void show_replaced_entry(const Policy *policy, const Survey *survey, const char *path, RuleKind kind, const char *why,
                         Rules *rules);
void add_our_programs(const Survey *survey, const Extras *extras, Rules *rules);

/* Phase 6, the view. host_paths.c builds it for a back end that cannot remap paths. */
View build_at_host_paths(const Policy *policy, const Survey *survey, const Rules *rules, Notices *notices);
/* Puts a directory of ours in place of each that holds a login which a route keeps outside. */
void split_login_dirs(const Policy *policy, const Survey *survey, View *view);
JailShape plan_shape(const Policy *policy, const Survey *survey, const NetworkPlan *network, const View *view);
Translation translate_view(const Policy *policy, const Survey *survey, const JailShape *shape, View *view,
                           Notices *notices);

/* Phase 7, the checks on the view. Each dies or warns. */
void check_project(const Policy *policy, const Survey *survey, const View *view);
void check_uses(const Policy *policy, const Survey *survey, const View *view);
void check_renames(const Policy *policy, const Survey *survey, const View *view, Notices *notices);
void tell_of_secrets(const Policy *policy, const Survey *survey, const View *view, Notices *notices);
void tell_of_tools(const Policy *policy, const Survey *survey, const View *view, Notices *notices);
void check_system_files(const Survey *survey, const View *view, Notices *notices);
void warn_of_unfollowed(const Policy *policy, const Survey *survey, const NetworkPlan *network, const View *view,
                        Notices *notices);
void warn_of_schedulers(const Survey *survey, const View *view, Notices *notices);
void warn_of_unfiltered(const Survey *survey, const View *view, Notices *notices);

/* Phase 8, what follows from the view. */
bool can_make_namespaces(const Policy *policy);
/* Whether only a mount keeps the jail from changing the host's file there. */
bool is_in_writable_tree(const View *view, const char *path);
Copies plan_copies(const Policy *policy, const Survey *survey, const View *view);
GuardPlan plan_guard(const Policy *policy, const Survey *survey, const View *view);
Logins plan_login_files(const Policy *policy, const Survey *survey, const View *view);
GitPlan plan_git(const Policy *policy, const Survey *survey, Environment *env);
char *signing_git_settings(const Survey *survey, Signing signing);
SignerSettings plan_signer(const Survey *survey, const View *view);
void set_path_variables(const Policy *policy, const Survey *survey, const View *view, Environment *env);
/* For a back end that cannot remap paths: variables lead to our directories instead. */
void set_host_path_variables(const Policy *policy, const Survey *survey, const View *view, Environment *env);
Confinement plan_confinement(const Policy *policy, const Survey *survey, const NetworkPlan *network, bool uses_loopback,
                             const View *view, const GuardPlan *guard, Notices *notices);
