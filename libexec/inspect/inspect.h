/* What the parts of this helper share. */
#pragma once

#include "formats/git_repository.h"
#include "paths/host.h"
#include "pointers/record.h"
#include "policy/policy.h"
#include "survey/findings.h"
#include "survey/scan.h"

typedef struct {
    const Policy *policy; /* only the keys that survey/inspection.c sends */
    Strings input[INPUT_COUNT];
    bool is_first_launch;
    ScanRequest scan_request;
    PathMap paths;
    const char *home;       /* without symlinks */
    const char *top;        /* the work tree, or else the project */
    Repository repository;  /* empty until the second stage */
    bool is_second_stage;   /* files that a jail could have written are being read */
    Findings put_off_seeds; /* these two wait for the second stage */
    Strings put_off_configs;
    Strings nested;     /* work trees inside the project */
    Strings seeds;      /* the paths of the settings files that are copied in */
    Strings known;      /* lines of toolchains.list, with ~ expanded */
    Strings shown;      /* paths without symlinks */
    const char *holder; /* of the pointer that leads to a toolchain; NULL for a search path */
    Record record;
    Buf answer;
} Inspection;

void report(Inspection *self, FindingKind kind, const char *subject, const char *text, size_t number);
void report_warning(Inspection *self, const char *pattern, ...) PRINTF(2, 3);

/* The first stage reads only the user's own files. */
void find_top(Inspection *self);
void follow_toolchains(Inspection *self);
void follow_system_links(Inspection *self);
void follow_modulefiles(Inspection *self);
void follow_sites_commands(Inspection *self);
void read_seeds(Inspection *self);
void read_users_git_config(Inspection *self);
/* `entry` is its number in HOME_SEEDED_FILES plus one, or 0 for a file that git's configuration names. */
void read_seed(Inspection *self, const char *path, size_t entry);

/* The second stage reads what a jail could have written. */
void inspect_repository(Inspection *self);
void scan_for_secrets(Inspection *self);
void inspect_nested_repositories(Inspection *self);
void inspect_settings(Inspection *self);
void follow_pointers(Inspection *self);
void find_authorities(Inspection *self);
/* At a first launch: reports the submodules, and the secret-like files that git tracks. */
void learn_tracked(Inspection *self);
/* Tells the front end if git tracks that file, or might. */
void report_tracking(Inspection *self, const char *path);

/* The requests INSPECT_COMMANDS, INSPECT_LOCATE and INSPECT_REST. */
void list_commands(Reader *in);
void locate_secrets(Reader *in);
void scan_the_rest(Reader *in);
