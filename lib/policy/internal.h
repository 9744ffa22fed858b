/* The steps from files to a Policy. */
#pragma once

#include "policy/policy.h"

#define ADMIN_DIR SYSCONFDIR "/agent-sandbox"

/* The profile of an agent or a tool. */
typedef struct {
    const char *name, *file;
    Config config;    /* the shipped, the admin's and the user's file of that name, in that order */
    bool is_extended; /* an admin or the user has such a file */
} ProfileSource;
typedef LIST(ProfileSource) ProfileSources;

typedef struct {
    Config shipped, admin, user, environment;
    ProfileSources agents, tools;
    Strings paths;
} Sources;

/* sources.c: each dies on a bad file. */
void sources_read_site(Sources *sources);
void sources_read_user(Sources *sources, const PolicyInput *input);
/* False if there is no such preset. */
bool sources_read_preset(const char *name, Config *config);

/* doubts.c: dies on a protective setting that is probably a mistake, and adds notes for less certain cases. */
void refuse_mistakes(Policy *policy, const Sources *sources, const Config *options);

/* earlier.c: warns of an earlier tool's files that have not been imported. */
void note_earlier_tools(Policy *policy, const PolicyInput *input);

/* sources.c: notes files in the admin directory that look like settings, and are not read. */
void note_unread_admin_files(Policy *policy);

/*
 * expand.c. The caller frees the text. An unset variable gives a NULL text in a shipped or agent-layer entry, and is
 * fatal in any other.
 */
Entry expand_entry(const Policy *policy, KeyId key, const Entry *entry);
void note_followed_headers(Policy *policy, const Config *config);
bool project_matches(const Policy *policy, const Assignment *assignment);

/* sections.c. These kinds are merged in this order, so the later one wins. */
enum { BY_IDENTITY_COUNT = 4 };
extern const SectionKind by_identity[BY_IDENTITY_COUNT];
/* False for the kinds that are not merged into the Policy's own values. */
bool section_applies(const Policy *policy, const Assignment *line);
void list_sections(Policy *policy, const Sources *sources);
/* Warns of sections that can never apply. Only a thorough check asks the user database about other people. */
void note_unmatched_sections(Policy *policy, const Config *config, bool is_thorough);

/* restrictions.c. None of them binds yet. */
Restrictions read_restrictions(const Policy *policy, const Sources *sources, const Config *config);
/* Whether the list has an entry with that text from that line. */
bool has_same_line(const Entries *entries, const Entry *wanted);
/* Whether a restriction that binds has put that entry into the key. */
bool is_from_restriction(const Policy *policy, KeyId key, const Entry *entry);
/* Warns of data and routes that are named and do not exist. */
void note_unknown_names(Policy *policy);
/* The line that sets or implies the key, or NULL. */
const Origin *restriction_line(const Restriction *restriction, KeyId key);

/* tighten.c: applies this host's admin files and the restrictions that bind, and never widens. */
void tighten(Policy *policy, const Sources *sources);

/* merge.c */
void merge_assignment(const Policy *policy, Entries *values, const Assignment *assignment);
/* Merges the sections of one kind that apply; of profiles, those called `name`. */
void merge_section(const Policy *policy, Entries *values, const Config *config, SectionKind kind, const char *name);
/* The lines outside any section, and then the sections for this user and host. */
void merge_by_identity(const Policy *policy, Entries *values, const Config *config);
/* One key of an agent as the shipped and the admin's files give it, without the user's. The caller frees the items. */
Entries site_agent_value(const Policy *policy, const Sources *sources, const char *agent, KeyId key);
void expand_groups(const Policy *policy, Entries *values, const Sources *sources);

/* tools.c. Appends every tool's entries to `values`, from the files of the layers up to `last`. */
void merge_tools(const Policy *policy, Entries *values, const Sources *sources, Layer last);
/* After the clamp: applies TOOL_PROFILES, and adds the tools' files to HOME_SEEDED_FILES and SECRET_PATHS. */
void select_tools(Policy *policy, const Entries *asked_settings);
/* Leaves in TOOL_PROFILES only the tools that `patterns` select too. False if that changes nothing. */
bool restrict_tools(Policy *policy, const Entries *patterns, Origin rule);
/* After a live grant: stops copying the settings that it shows as they are. */
void drop_granted_settings(Policy *policy);

/* clamp.c. A job's policy was clamped where it was submitted, and is only ever tightened. */
void clamp(Policy *policy, const Sources *sources, bool is_job);
/* Adds a note that the admin's line `rule` overruled `attempt`, which may be NULL. `how` completes "the admin ...". */
void note_overruled(Policy *policy, KeyId key, const Entry *attempt, const char *how, Origin rule);

/* Whether the value is one of `bound`, or narrower than one. */
bool entries_cover(const Policy *policy, KeyId key, const Entries *bound, const char *text);
/* Whether the list has that entry, and from the admin if it is the admin's. */
bool has_as_firm(const Entries *entries, const Entry *wanted);

/* grants.c. `site` has the values that the shipped and the admin's files alone would give. */
void close_locked_grants(Policy *policy, const Entries *site);
/* The same by the locks and grants of `judge`, in every key but `spared`. */
void close_equivalents(Policy *policy, const Policy *judge, KeyId spared, const Entries *defaults);
/* For a grant that is taken away. If it made part of a writable tree read-only, that part stays so. */
void keep_read_only(Policy *policy, KeyId key, const Entry *dropped);
void restore_guarded_files(Policy *policy, const Sources *sources);

/* job_routes.c */
void narrow_credentials(Policy *policy, const Sources *sources);

/* locks.c: a shipped tool profile names the user's own files, so a lock treats its paths like the user's grants. */
bool is_users_own_setup(KeyId key, const Entry *entry);

/* project.c */
const char *project_find(const char *dir);
/*
 * Resolves symlinks in the part of the pattern before its first wildcard, so that it can match a real path. The caller
 * frees.
 */
char *resolve_start(const char *pattern);
/* Whether a path without symlinks is at or beneath what an absolute pattern names. */
bool parent_matches(const char *pattern, const char *path);
/* The same for all that another path or pattern leads to, through its symlinks. */
bool leads_beneath(const char *path, const char *pattern);
