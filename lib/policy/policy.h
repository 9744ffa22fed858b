/*
 * The Policy is the requested configuration. All layers are merged, paths and host groups are expanded, and the admin
 * clamp has been applied. It never changes, and lives as long as the process.
 */
#pragma once

#include <sys/types.h>

#include "config/overruled.h"

typedef struct {
    uid_t uid;
    gid_t gid;
    gid_t account_gid; /* from the user database */
    const char *name;
    const char *home;         /* $HOME */
    const char *account_home; /* from the user database */
    const char *shell;
    const char *full_name;
} User;

typedef struct {
    const char *name;
    const char *file;
    bool active;
    bool is_command;           /* the jail is started to run it; false in a job */
    Entries values[KEY_COUNT]; /* its AGENT_ keys */
} Agent;

typedef struct {
    const char *name;
    Entries values[KEY_COUNT]; /* the keys of its section */
    const char *objection;     /* why a Restriction, or the admin's files on a job's node, forbid the route; or NULL */
} Credential;

/* One that applies by who, where or in which project the user is. It runs from its header to `last_line`. */
typedef struct {
    SectionKind kind;
    const char *name;
    Origin origin;
    unsigned last_line;
} Section;

/* The [partition] or [data] sections of one name, in the admin's files or in the user's. */
typedef struct {
    SectionKind kind;
    const char *name; /* a path is expanded */
    Origin origin;    /* of the first header */
    Entries lines;    /* the name of each key that they set or imply, and the first such line */
    Entries values[KEY_COUNT];
    const char *reason; /* why it binds this jail, or NULL if it does not */
} Restriction;
typedef LIST(Restriction) Restrictions;

typedef struct {
    User user;
    const char *host;
    const char *project; /* absolute, without symlinks */
    Entries values[KEY_COUNT];
    bool admin_set[KEY_COUNT]; /* an admin file sets or locks the key */
    bool admin_isolates;       /* the admin, not only the user, chose the isolated network */
    Origin parents_rule;       /* the last line that limits ALLOWED_PROJECT_PARENTS, which may leave it empty */
    bool takes_routes;         /* no later layer has replaced the admin's CREDENTIALS */
    LIST(Section) sections;    /* in the order in which they were merged; a frozen policy has none */
    Restrictions restrictions;
    LIST(Agent) agents;           /* all known agents */
    LIST(Credential) credentials; /* all known credentials */
    Entries withheld_settings;    /* TOOL_SETTINGS that an admin's rule keeps out; a frozen policy has none */
    Strings profiles;             /* the selected profiles; their admin sections apply to jobs too */
    Strings config_paths;         /* the files and directories that policy came from, or could have */
    Strings followed;             /* --project-dir and matching [project] paths, with symlinks unresolved */
    Strings notes;                /* warnings, such as what the clamp undid; not yet printed */
    const char *overruled_option; /* the note for an option that the clamp overruled, or NULL */
    OverruledList overruled;      /* what the clamp undid, for the log */
} Policy;

/* What the command line says. */
typedef struct {
    const char *project_dir; /* NULL for the current one */
    const char *config_file; /* instead of the user's files */
    bool no_config;
    bool any_project; /* for verbs that start no jail, and so work in any directory */
    Strings profiles;
    Config settings; /* options that stand for keys */
    Strings command; /* may be empty */
    Strings data;    /* paths whose [data] sections are to apply, whether or not the jail sees them */
    const char *as_user, *as_host, *as_partition; /* for previews, which start no jail; NULL for the real ones */
} PolicyInput;

/* Dies with the cause and the fix on any bad input. */
const Policy *policy_load(const PolicyInput *input);

/* For the record of a refused launch: the last Policy that was clamped, even if a check then refused it; or NULL. */
const Policy *policy_latest(void);
void policy_set_latest(const Policy *policy);

/*
 * For jobs. The bytes carry a format version, and hold SANDBOX_ENV and the site proxy, so keep them private.
 * policy_thaw lets this host's admin files tighten the policy, never widen it, and dies on bytes that it cannot read.
 */
void policy_freeze(const Policy *policy, Buf *out);
/* Bytes that are the same for two policies if they give a job the same jail, wherever their values were set. */
void policy_put_essence(const Policy *policy, Buf *out);
const Policy *policy_thaw(const void *bytes, size_t size);

/* A copy with one more entry, as from an option, under this host's admin files. See `overruled_option` in the result.
 */
const Policy *policy_with(const Policy *policy, KeyId key, Entry entry);
/* A copy in which `mark` has given a reason to more of the restrictions, and those are applied. NULL if it gave none.
 */
const Policy *policy_restricted(const Policy *policy, void (*mark)(Policy *, const void *context), const void *context);
/* The first restriction that binds `after` and not `before`, if those make any difference to the jail; else NULL. */
const Restriction *policy_became_stricter(const Policy *before, const Policy *after);
/* Gives a reason to the sections of these partitions. With none, the partition is unknown, and all of them apply. */
void mark_partitions(Policy *policy, const Strings *partitions);
/* The same for the [data] sections that cover a path without symlinks. False if there is none. */
bool mark_data_at(Policy *policy, const char *path, const char *reason);
/* Whether a section of that kind exists and does not bind the jail. */
bool has_pending(const Policy *policy, SectionKind kind);
/* Whether a path or pattern may be within that section's data, or hold it. */
bool data_meets(const Restriction *restriction, const char *pattern);
/* "[KIND NAME] (FILE:LINE)"; the caller frees. */
char *restriction_text(const Restriction *restriction);
/* The headers of those that bind the jail. The caller frees. */
Strings binding_titles(const Policy *policy);
/* A copy without the entries of that key for which `is_unwanted` is true. */
const Policy *policy_without(const Policy *policy, KeyId key, bool (*is_unwanted)(const Entry *));

const Entries *policy_list(const Policy *policy, KeyId key);
/* Both give NULL when a single value is not set. */
const Entry *policy_entry(const Policy *policy, KeyId key);
const char *policy_text(const Policy *policy, KeyId key);
/* Returns a value of the key's enumeration in config/choices.h. */
int policy_choice(const Policy *policy, KeyId key);
bool policy_bool(const Policy *policy, KeyId key);
/* A count, bytes, milliseconds, or thousandths of a CPU; 0 when not set. */
uint64_t policy_number(const Policy *policy, KeyId key);

/* Dies unless the project passes the next two tests. */
void project_check(const Policy *policy);
/* False for home, its parents and system directories. */
bool project_is_possible(const Policy *policy, const char *dir);
/* Whether ALLOWED_PROJECT_PARENTS allows the directory. */
bool project_is_allowed(const Policy *policy, const char *dir);
/*
 * Whether a work tree or git directory passes both tests above. This excludes, for example, a dotfiles repository at
 * home.
 */
bool repository_may_be_shown(const Policy *policy, const char *dir);

/* The admin's LOCKED entry that forbids what this entry of that key would grant, or NULL. */
const Entry *policy_lock_against(const Policy *policy, KeyId key, const Entry *entry);
/* Whether a lock forbids all that the user could ask for by that key. */
bool policy_is_closed(const Policy *policy, KeyId key);

bool entry_is_admin(const Entry *entry);
/*
 * Whether the entry comes from the user's files, options or environment. This includes a shipped path that a variable
 * has moved.
 */
bool entry_is_users(const Entry *entry);
bool entries_have(const Entries *entries, const char *text);
/* For a list of keys' names, as in LOCKED: the entry that names this key, or NULL. */
const Entry *entries_name_key(const Entries *names, KeyId key);
Strings entries_texts(const Entries *entries);

/* The `objection` of the credential with that name. */
const char *route_objection(const Policy *policy, const char *name);
SourceSettings credential_settings(const Credential *credential);

/* The agent that a command name or path starts, or NULL. */
const Agent *policy_agent_for(const Policy *policy, const char *command);
/* The index of the word that names the program to be run: 0, unless the first is one of AGENT_LAUNCHERS. */
size_t policy_command_word(const Policy *policy, const Strings *command);
/* The agent that the jail is started to run, or NULL. */
const Agent *agent_of_command(const Policy *policy);

/*
 * Whether the user's own set-up comes in: installations, and what settings point at. FOLLOW_TOOLCHAINS turns that off,
 * and so do an empty TOOL_PROFILES and an admin's lock on the view.
 */
bool policy_uses_own_setup(const Policy *policy);
/* The TOOL_ keys hold all tools' entries together. This is the name of the tool that one is from. The caller frees. */
char *tool_of_entry(const Entry *entry);
/* Whether a person's grant shows this path as it is. A grant of home, or of more, does not count. */
bool policy_grants_by_name(const Policy *policy, const char *path);
bool has_private_caches(const Policy *policy);

/* Expands "~" and variables, as in a user's paths. NULL if a variable is not set. The caller frees. */
char *policy_expand(const Policy *policy, const char *path);
/* The same for any text, with the variables of `env`. */
char *policy_expand_with(const Policy *policy, const Strings *env, const char *text);

/* In a tool's profile, ${.NAME} is a path that its settings give. An `env` has those as .NAME=VALUE. */
#define SETTING_START "${."
/* Appends what a path in a tool's profile stands for: nothing if a variable is not set. A NULL `env` is our own. */
void expand_tool_path(const Policy *policy, const Strings *env, const Entry *entry, Entries *paths);

/* The names of the .ini files in a folder of our data, without that ending. The caller frees. */
Strings shipped_names(const char *folder);

const User *current_user(void);
/* For a preview. Dies if there is no such user. */
User user_named(const char *name);
/* ${XDG_CONFIG_HOME:-~/.config}/agent-sandbox and its like; the caller frees. */
char *user_config_dir(void);
char *home_state_dir(void);
char *home_cache_dir(void);
/* The same two, or where STATE_DIR has moved them. */
char *user_state_dir(void);
char *user_cache_dir(void);

/* Links in the home's state directory: to where it has moved, and to where it is being copied. */
#define STATE_MOVED_NAME "moved-v1"
#define STATE_MOVING_NAME "moving-v1"
/* The target of one of them, or NULL. The caller frees. */
char *moved_state(const char *home_state, const char *link_name);
