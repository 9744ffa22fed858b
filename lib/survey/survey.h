/*
 * The Survey: what the host and the project offer. survey_take does all the reading that a launch needs, once. After
 * that the Survey never changes, and it lives as long as the process.
 */
#pragma once

#include "agent/sandbox_rules.h"
#include "backend/backend.h"
#include "config/guard_kind.h"
#include "formats/git_repository.h"
#include "net/filter.h"
#include "policy/policy.h"
#include "signing/protocol.h"
#include "slurm/site.h"
#include "state/memory.h"
#include "survey/findings.h"
#include "survey/request.h"
#include "survey/scan.h"

/* Our own directories on the host. */
typedef struct {
    const char *run_id;
    const char *runtime_dir; /* this user's node-local directory, whoever owns it now */
    const char *run_dir;     /* node-local and private to the launcher; made by the launch */
    const char *shared_dir;  /* in run_dir; the jail sees it, so sockets for the jail go here */
    const char *farm_start;  /* of the path of the PATH farm, the directory of links to our stubs */
    const char *home;        /* these two are without symlinks */
    const char *account_home;
    const char *home_dir;      /* the temporary home in run_dir, or NULL */
    const char *tmp_dir;       /* scratch space on the host, if the back end can mount none; else NULL */
    const char *copies_dir;    /* for the guard's private copies; NULL if there is no place where hooks could run */
    const char *cache_dir;     /* the project's private caches */
    const char *project_state; /* what is remembered about the project */
    const char *drafts_dir;    /* NULL unless DRAFT_DIR is set */
    const char *prefix;
    Strings installed;    /* our programs and data; the helpers' directory comes first */
    Strings libraries;    /* that the helpers need */
    Strings config_dirs;  /* the user's. Both lists have each directory where the environment puts it, */
    Strings private_dirs; /* and where it is by default, as the next launch may have another environment */
} Places;

/* Where the jail sees those directories. They differ by back end, and are chosen before any text is made from them. */
typedef struct {
    const char *run_dir, *bin_dir;
} Inside;

/* The caller's environment as env-scrub left it. */
typedef struct {
    Strings passed;  /* NAME=VALUE */
    Strings removed; /* names */
    Strings cleaned; /* NAME=VALUE for those of the removed ones that only lost a password */
} Scrubbed;

/* A credential that is to be offered, and its key. */
typedef struct {
    const Credential *credential;
    const Agent *agent; /* the active agent that would send the key, or NULL */
    bool is_named;      /* in CREDENTIALS */
    const char *key;    /* empty if `command` is to print it */
    bool is_from_file;
    bool is_agents_cloud; /* `agent` is switched to it by AGENT_PROVIDERS */
    const char *advice;   /* how to get a key, or NULL */
    Strings command, command_env;
    Strings hosts;        /* INTERCEPT_HOSTS, as the Route has them */
    const char *stand_in; /* NULL if no source has a key */
    const char *problem;  /* in a job: why the command may not be run; or NULL */
    bool keeps_base_url;  /* in a job: the submitter's variables lead to the route's base URL */
} KeySource;

typedef struct {
    LIST(KeySource) sources;
    Strings broker_env;
    const char *usual_authorities; /* the file that the user has in place of the system's certificates, or NULL */
    Strings extra_authorities, tainted_authorities, system_authorities;
    Strings authority_variables; /* those that name such a file */
    Filter own_addresses;        /* listed only if the admin has locked HOST_PORTS */
    bool knows_own_addresses;
} KeySurvey;

/* A file that is needed to verify ssh signatures. All zero if there is none that may be read. */
typedef struct {
    const char *path;
    Buf content;
} PublicList;

/* All zero, unless GIT_SIGN is set or git signs by default. */
typedef struct {
    SignerSettings settings; /* without the two lists */
    PublicList allowed_signers, revoked_keys;
    Strings places; /* where the private key is. Without GIT_SIGN, those that would let git sign in the jail */
    Strings env, used_outside;
} SigningSurvey;

/* A directory of AGENT_PER_PROJECT, and the entries in it that are this project's. */
typedef struct {
    const Agent *agent;
    Entry dir;
    Strings shared;
    Strings existing;           /* for {existing}; each may be a link or a file */
    bool existing_are_reported; /* and so may be written */
    LIST(NewFile) markers;      /* files that say which directory an entry belongs to */
} ProjectData;

/* An entry of AGENT_SYSTEM_FILES that exists. */
typedef struct {
    const Agent *agent;
    const char *path;
    Strings roots; /* what root owns of it, of the paths that it names, and of the way to each */
} SystemFile;

/* A login file that a route keeps outside, and the other entries of its directory. The paths have no symlinks. */
typedef struct {
    const Agent *agent;
    const char *route, *stand_in;
    const char *path, *dir;
    Strings shared, to_make;
    LIST(NewFile) copies;
} KeptLogin;

typedef struct {
    LIST(ProjectData) project_data;
    LIST(KeptLogin) kept_logins;
    LIST(SystemFile) system_files;
    LIST(NewFile) instructions; /* each AGENT_NOTE_FILE that has any text; or NULL, if it could not be read */
    const char *note_template, *tmux_conf;
    bool has_tmux, has_git, has_git_lfs, has_ssh;
    InnerSandbox sandbox; /* of the agent that is the command */
} AgentSurvey;

/* A directory of TOOL_KEPT. */
typedef struct {
    Entry entry;
    const char *real;   /* its path without symlinks */
    const char *source; /* the project's own, on the host */
} KeptDir;
typedef LIST(KeptDir) KeptDirs;

/* A path to show, from SHARED_CACHES or a tool's profile. */
typedef struct {
    Entry entry;
    KeyId key;
    bool is_unasked; /* nobody has named this very path */
} Installation;

/* A file of TOOL_FILES or TOOL_PATH_FILES, a link of TOOL_LINKS, or a line of TOOL_LINES. */
typedef struct {
    const char *path;
    Entry content; /* that of a link or line has yet to be expanded */
    KeyId key;
} ToolFile;

/* The user's program that starts the agent, or the interpreter of that. */
typedef struct {
    const char *path;
    const char *replaced_by; /* an entry of `shadowed`, or NULL */
} AgentProgram;

typedef struct {
    KeptDirs kept; /* those to mount */
    KeptDirs idle; /* of tools that the user lacks; what a run puts there is moved to `source` at its end */
    LIST(Installation) shown;
    Strings mixed;    /* lasting directories in which the user's entries sit beside the project's */
    Strings crowded;  /* directories whose entries cannot be shown beside the project's own */
    Strings present;  /* the names of the tools whose variables are set */
    Strings keeping;  /* those of them that get a {kept} directory */
    Entries settings; /* .NAME=PATH for each path that a tool's settings give, with that tool's origin */
    LIST(ToolFile) files;
    LIST(ToolFile) covers; /* for the files of TOOL_FILTERED that hold a secret */
    Strings shadowed;      /* the user's installations that the project has its own in place of */
    LIST(AgentProgram) agent_programs;
    Strings own_programs; /* the project's own of those names, where the jail's PATH would find them */
    Entries hard_linked;  /* directories in the project that share files with a cache, with the tool's origin */
} ToolSurvey;

/* `env`, with the settings that this entry of a tool's profile may name. */
Strings with_settings_for(const ToolSurvey *tools, const Entry *entry, const Strings *env);

/* All empty if the host's name does not resolve. */
typedef struct {
    Strings forward, reverse; /* its canonical name; the names of its address */
    bool is_localhost;        /* that address is 127.0.0.1 */
    const char *hosts_file;   /* the text of /etc/hosts, if that lacks the name */
} HostNames;

typedef struct {
    const char *host_name;
    HostNames host_names;
    LIST(NewFile) owner_checked; /* root's files of OWNER_CHECKED_FILES */
    const char *passwd, *group;  /* for the jail; NULL if the host's will do */
    const char *nsswitch;
    const char *profile;    /* the text of LOGIN_PROFILE, if it sets PATH and can be replaced */
    Strings account_files;  /* others that name users */
    bool needs_directory;   /* the jail is to know users or groups that its /etc does not list */
    bool has_user_lookup;   /* the helper user-lookup tells it of them */
    const char *sss_socket; /* or else sssd does */
    Strings mailers, mail_spools, mailer_names;
    const char *mail_stub, *mail_text;
    const char *bus_proxy; /* xdg-dbus-proxy, if it may be needed and was found */
    bool has_system_bus;
    const char *busctl;      /* if it may be needed and was found */
    Strings host_extras;     /* what blacklist mode shows of /run */
    Entries named_sockets;   /* the origin's file is the variable that names it */
    Entries account_secrets; /* the account's own credentials, if HOME is another directory */
    bool shows_host_tmp;
} SystemSurvey;

typedef struct {
    Strings hidden;       /* munge's and the daemons' directories and sockets */
    const char *defaults; /* ~/.slurm; NULL if the host has no sign of Slurm */
    const char *conf;     /* slurm.conf, or NULL */
    bool is_conf_tainted;
    bool has_sbatch;
    const char *stub_conf_dir;
    Strings stub_names;
    Site site;              /* the parts that do not depend on the Plan */
    const char *hosts_file; /* the text of /etc/hosts, which a jail on the fabric does not see; or NULL */
} SlurmSurvey;

/* A batch scheduler other than Slurm. */
typedef struct {
    const char *name;
    const char *sign; /* the path or $VARIABLE that shows that the host has it; or NULL */
    Entries ports;    /* the usual ones, and then those that the host has set */
} Scheduler;

typedef struct {
    LIST(Scheduler) all;
    const char *present; /* the names of those with a sign. If it is NULL, the rest is empty */
    Strings names;       /* of their clients, less those that lead to Slurm */
    Strings programs;    /* the clients that are installed, without symlinks */
    Strings unread;      /* their files that a jail could have written */
    Strings hidden;
    Strings socket_dirs; /* where a socket can appear later, under a name that is not known yet */
    const char *stub, *text;
} SchedulerSurvey;

typedef struct {
    Entries writable; /* in a job: what JOB_WRITABLE_PATHS stands for here, and MPS's pipes */
    Strings tmp_dirs; /* the directories in those that hold a job's /tmp */
    Strings warnings;
    bool lacks_uvm;            /* the host has NVIDIA's driver, but not the module that CUDA needs */
    const char *project_group; /* if it is a secondary group of the user's, who has yet to be told; else NULL */
    gid_t project_gid;
} NodeSurvey;

typedef struct {
    Guarded file;
    Origin origin;
} AutorunFile;
typedef LIST(AutorunFile) AutorunFiles;

typedef struct {
    ScanRequest request;
    ScanReport report; /* less the files that git tracked at the first launch */
    const char *top;   /* the work tree, or else the project */
} SecretSurvey;

typedef struct {
    Strings was_writable; /* the directories that earlier jails could write */
    Strings state_links;  /* those in the active agents' state, whoever made them */
    Strings changes;      /* for the launch to store in the record of pointers */
    Strings usual_links;  /* such as /var/run */
    const char *cache;    /* how the paths of the cache files of `inspect` begin */
} PointerSurvey;

typedef struct {
    Request request;  /* with the command and its directory filled in, and SANDBOX_MODULES loaded into `env` */
    PathMap paths;    /* sealed; it has every path that the Policy or this Survey names */
    Strings writable; /* the host directories that the jail can write */
    Places places;
    Host host;
    const Backend *backend;
    const Fact *first_choice; /* whether the back end that was tried first works */
    Inside inside;
    Scrubbed env;
    ProjectMemory memory; /* as the launch is to store it, but for `hidden_links` */
    Strings told;         /* the notices that have been given before */
    Repository repository;
    Findings found[FINDING_KIND_COUNT]; /* by `inspect`, checked */
    AutorunFiles autorun;               /* patterns are expanded */
    SecretSurvey secrets;
    PointerSurvey pointers;
    KeySurvey keys;
    SigningSurvey signing;
    ToolSurvey tools;
    AgentSurvey agents;
    SystemSurvey system;
    SlurmSurvey slurm;
    SchedulerSurvey schedulers;
    NodeSurvey node;
} Survey;

/* Dies with the cause and the fix if there can be no jail. */
const Survey *survey_take(const Policy *policy, const Request *request);

/* What `doctor` shows: every fact, found afresh, about the programs that a launch would use. */
Host survey_host(const Policy *policy);
/* Slurm's programs, their environment and the cluster, as a launch would find them. No programs if it cannot be used.
 */
Site survey_slurm_site(const Policy *policy);
SchedulerSurvey survey_other_schedulers(const Policy *policy);
/* The policy with the paths that the tools' settings and patterns give for TOOL_KEPT. */
const Policy *survey_tool_paths(const Policy *policy);

/*
 * A program for use outside the jail: the first `name` in the system's directories, else on our own PATH, that no jail
 * could have written or linked to. NULL if there is none. The map must be open. The caller frees.
 */
char *find_program(const Survey *survey, const char *name);

/* For those who act on the project before there is a Survey: dies if a jail's link chose the project. */
void refuse_planted_project(const Policy *policy);

/* For a draft, in which files have other identities: first finds the secrets that have moved in the real project. */
void locate_moved_secrets(const Policy *policy);

/* Asks `inspect` for the repository at or above `dir`. It has only `top` and `common_dir`, which the caller frees. */
bool locate_repository(const char *dir, Repository *repository, Error *error);

/* These only ask the Survey or its map, so planning may call them. */

/* Whether the entry is a pattern in /tmp that was not expanded, because the jail does not see the host's /tmp. */
bool survey_skips(const Survey *survey, KeyId key, const Entry *entry);
/* The device nodes that a pattern names, or that lie directly in a directory that it names. The caller frees. */
Strings device_nodes(const PathMap *paths, const char *pattern);
#define KEPT_MARK "{kept}"
#define LOGIN_PROFILE "/etc/profile"
#define SLINGSHOT_DEVICES "/dev/cxi*"
#define NVIDIA_CONTROL "/dev/nvidiactl"
#define NVIDIA_UVM "/dev/nvidia-uvm"
/* Both end with NULL. The first has patterns. */
extern const char *const rdma_devices[];
extern const char *const standard_devices[];
