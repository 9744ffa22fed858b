/*
 * The jail's file system. Rules go in, in any order; view_settle turns them into an ordered list of operations, after
 * which the view can be asked what the jail sees.
 */
#pragma once

#include "base/wire.h"
#include "config/reader.h"
#include "jail/promises.h"
#include "paths/map.h"

typedef enum { ACCESS_ABSENT, ACCESS_MASKED, ACCESS_READ, ACCESS_PRIVATE, ACCESS_WRITE } Access;

typedef enum {
    RULE_READ, /* show the host's path */
    RULE_WRITE,
    RULE_HIDE,    /* mask it where a grant would show it; a deeper grant wins, unless it is binding */
    RULE_SECRET,  /* the same, but a person's grant of that very path wins too, with a warning */
    RULE_DENY,    /* nothing at or beneath it is writable */
    RULE_PROTECT, /* read-only where a grant would make it writable; a deeper grant wins */
    RULE_SCRATCH, /* an empty writable directory in memory */
    RULE_EMPTY,   /* an empty read-only directory, for deeper rules to fill */
    RULE_OWN,     /* `source`, a directory of ours, stands at `path` */
    RULE_COVER,   /* `source` or `content` stands in for a file, if the jail would see that file */
    RULE_FILE,    /* a file with `content`, where the view has room for one: not in a host directory that lacks it */
    RULE_DEVICE,
    RULE_PROC,
    RULE_DEV,
} RuleKind;

typedef struct {
    RuleKind kind;
    const char *path; /* absolute; symlinks are resolved by view_settle */
    Origin origin;
    const char *why;    /* the key, or a few words */
    const char *source; /* also of a hiding rule: a file to make, with no rights, as the mask */
    const char *content;
    bool writable;     /* of RULE_OWN */
    bool binding;      /* it wins at its path, and if it hides, at every depth */
    bool automatic;    /* a grant that nobody asked for by name: it yields to every block, and is skipped in silence */
    PromiseId promise; /* if set, a back end may leave the rule out, and then lacks that promise */
} Rule;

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
    const Rule *rule;
} Op;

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
    const char *path, *content;
} NewFile;

typedef struct {
    LIST(Rule) rules;
    Strings tainted;         /* directories that this jail or an earlier one could write */
    Strings tainted_for_now; /* a home, or more, that this jail can write; later launches trust it again */
    Strings new_dirs;        /* host directories that the launch makes first; without symlinks */
    LIST(NewFile) new_files;
    Strings hidden_links;   /* "NAME\nTARGET": where hidden names have led through a link that a jail can change */
    LIST(Verdict) verdicts; /* one for each path that has a rule, sorted */
    LIST(Op) ops;           /* sorted, so parents come first */
    LIST(Watch) watches;
    LIST(Watch) firm;  /* each denial and binding block, whether or not it decides at its path */
    bool keeps_blocks; /* --rw does not open a path beneath a block */
} View;

void view_add(View *view, Rule rule);
/* Shorthands for rules of ours. `path` and `content` are copied; `why` is not. */
void view_rule(View *view, RuleKind kind, const char *path, const char *why);
void view_cover(View *view, const char *path, const char *source, const char *why);
void view_file(View *view, const char *path, const char *content, const char *why);

/* Gives that promise to the rules from number `first` on, but for grants and those that bind a block. */
void view_mark(View *view, size_t first, PromiseId promise);

/* Dies if a grant that a person asked for is unsafe or missing. */
void view_settle(View *view, Strings *warnings);

/* By the text of an absolute path without symlinks; whether it exists makes no difference. */
Verdict view_verdict(const View *view, const char *path);

/* Follows the host's symlinks first, so the answer can be out of date at once. Only ACCESS_WRITE reaches the host. */
Verdict view_lookup(const View *view, const char *path);

/*
 * The rule that keeps a host path from being read, or written, whatever is granted; or NULL. Both what is mounted and
 * what is copied in go by this. `path` has no symlinks. Of several rules, an admin's is given.
 */
const Rule *view_forbids(const View *view, const char *path, Access wanted);

/*
 * TAINTED_FOR_NOW is a home that this jail may write. No program is run from there while the jail lives, but the user's
 * settings there are still believed at launch, or a writable home would be of no use.
 */
typedef enum { UNTAINTED, TAINTED_FOR_NOW, TAINTED } Taint;

/* Whether a jail could have written `path` or a symlink on the way to it. These two work before view_settle. */
Taint view_tainted(const View *view, const char *path);
/* The part of that which is about links: the first on the way that a jail could have made, or NULL. */
const char *view_planted_link(const View *view, const Resolved *path);

/* Has the launch make the directory if it is absent, and lets rules treat it as there. */
void view_make_dir(View *view, const char *path);
/* The same for a file in an agent's state. False if it is there, or if a planted link is in the way. */
bool view_make_file(View *view, const char *path, const char *content);

bool verdict_is_shown(const Verdict *verdict);
bool verdict_is_writable(const Verdict *verdict);
/* What holds in the directory above it. */
Verdict verdict_above(const View *view, const char *path);

bool rule_is_from(const Rule *rule, KeyId key);

/* A later mount keeps the host's right to write. Only software trees, which may be automounted, take that risk. */
bool op_shuts_out_mounts(const Op *op);
