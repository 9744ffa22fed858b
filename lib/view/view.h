/*
 * The rule engine: path rules go in, and the operations that build the jail's file system come out. It knows nothing
 * of keys, agents or back ends, and learns about the host only from the rules' PathMap.
 */
#pragma once

#include "config/overruled.h"
#include "view/rules.h"

typedef enum { ACCESS_ABSENT, ACCESS_MASKED, ACCESS_READ, ACCESS_PRIVATE, ACCESS_WRITE } Access;

typedef enum {
    OP_BIND_READ,
    OP_BIND_WRITE,
    OP_DEVICE,
    OP_SCRATCH,
    OP_MASK_DIR,
    OP_MASK_FILE,
    OP_FILE,
    OP_COVER_DATA,
    OP_SYMLINK,
    OP_PROC,
    OP_DEV,
} OpKind;

typedef struct {
    OpKind kind;
    const char *path;
    const char *source; /* of a bind; a symlink's target; a file's content */
    Access access;
    bool from_host; /* the host's own file of that name shows here */
    bool is_dir;
    const char *in_own_dir; /* if it lies in a directory of ours, that directory on the host */
    const char *own_place;  /* and its path below that */
    bool is_link;           /* there it is a link to `source`, as the back end cannot mount */
    bool is_copy;           /* `source` is a private copy of the host's file, or a symlink that leads to one */
    const Rule *rule;
} Op;
typedef LIST(Op) Ops;

/* A host path that must stay masked or read-only even if it appears or is replaced during the run. */
typedef struct {
    const char *path;
    Access access;
    const Rule *rule;
    const Op *cover; /* what stands in for the file, or NULL */
} Watch;

typedef struct {
    const char *path;
    Access access;
    const Rule *rule; /* the one that decided, or NULL when nothing grants the path */
} Verdict;

typedef struct {
    Rules rules;            /* what it was built from; `hidden_links` has those that were found meanwhile too */
    LIST(Verdict) verdicts; /* one for each path that has a rule, sorted */
    Ops ops;                /* sorted, so parents come first */
    LIST(Watch) watches;
    LIST(Watch) firm;        /* each denial and binding block, whether or not it decides at its path */
    OverruledList overruled; /* the user's grants that an admin's rule, or a binding one of ours, has beaten */
} View;

/* Dies if a grant that a person asked for is unsafe or missing. */
View view_build(const Rules *rules, Strings *warnings);

/* For the Survey: has an open map record all that view_build will ask about a rule with that path. */
void view_look_up(const PathMap *paths, const char *path);
/* The same for a rule that hides or denies. */
void view_look_up_block(const PathMap *paths, const char *path);

/* By the text of an absolute path without symlinks; whether it exists makes no difference. */
Verdict view_verdict(const View *view, const char *path);

/* Follows the symlinks that `paths` knows of first. Only ACCESS_WRITE reaches the host. */
Verdict view_lookup(const View *view, const PathMap *paths, const char *path);

/*
 * The rule that keeps a host path from being read, or written, whatever is granted; or NULL. Both what is mounted and
 * what is copied in go by this. `path` has no symlinks. Of several rules, an admin's is given.
 */
const Rule *view_forbids(const View *view, const char *path, Access wanted);

/* Keeps the verdicts sorted. Does nothing if the path has one. */
void verdict_add(View *view, Verdict verdict);

bool verdict_is_shown(const Verdict *verdict);
bool verdict_is_writable(const Verdict *verdict);
/* Whether the jail may connect to sockets that others made there. */
bool verdict_offers_sockets(const Verdict *verdict);
/* What holds in the directory above it. */
Verdict verdict_above(const View *view, const char *path);

const char *access_text(Access access);

/*
 * A file system that the host mounts beneath a read-only bind during the run would be writable inside. So such mounts
 * are kept out, except from the site's software trees, which are often automounted.
 */
bool op_shuts_out_mounts(const Op *op);

/* Whether it masks a file that another jail may move during the launch. The launcher checks such a mask itself. */
bool op_is_followed(const Op *op);

/* Whether it makes a copy of a script, which must be executable. */
bool op_is_script(const Op *op);

/* For qsort: by path, so that parents come first. */
int op_order(const void *a, const void *b);
