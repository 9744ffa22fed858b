/* What goes into the rule engine: rules about paths, in any order. */
#pragma once

#include "config/reader.h"
#include "jail/promises.h"
#include "paths/taint.h"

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
    RULE_COVER,   /* the file `source` stands in for a file, if the jail would see that file */
    RULE_FILE,    /* a file with `content`, where the view has room for one: not in a host directory that lacks it */
    RULE_DEVICE,
    RULE_PROC,
    RULE_DEV,
} RuleKind;

typedef struct {
    RuleKind kind;
    const char *path; /* absolute; it may have symlinks */
    Origin origin;
    const char *why;    /* the key, or a few words */
    const char *source; /* also of a hiding rule: a file to make, with no rights, as the mask */
    const char *content;
    const char *copy; /* of a protection or an automatic grant: a file of ours that the jail writes instead */
    bool writable;    /* of RULE_OWN */
    bool is_link;     /* of an automatic RULE_FILE: it is a symlink, and `content` is its target */
    bool binding;     /* it wins at its path, and if it hides, at every depth */
    bool automatic;   /* a grant that nobody asked for by name: it yields to every block, and is skipped in silence */
    bool filters;     /* of an automatic file: it covers the host's even where another automatic rule shows that */
    bool is_wide;     /* it shows the whole host or home, and so people's data, whoever asked for it */
    bool offers_sockets; /* a person who grants a path by name means the Unix sockets in it too */
    size_t free_below;   /* if not 0, the file is followed by identity in the directory whose path has this length */
    PromiseId promise;   /* if set, a back end may leave the rule out, and then lacks that promise */
} Rule;

typedef struct {
    const char *path, *content;
} NewFile;

typedef struct {
    const PathMap *paths;
    LIST(Rule) list;  /* of two that precedence.c does not tell apart, the later wins */
    Strings new_dirs; /* host directories that the launch makes first; without symlinks */
    LIST(NewFile) new_files;
    Strings links;        /* the host's symlinks that are copied wherever they lead */
    Strings hidden_links; /* "NAME\nTARGET": where hidden names have led through a link that a jail can change */
    bool keeps_blocks;    /* --rw does not open a path beneath a block */
} Rules;

void add_rule(Rules *rules, Rule rule);
/* Shorthands for rules of ours. `path` and `content` are copied; `why` is not. */
void add_path(Rules *rules, RuleKind kind, const char *path, const char *why);
void add_file(Rules *rules, const char *path, const char *content, const char *why);
/* A binding RULE_OWN. */
void add_own_dir(Rules *rules, const char *path, const char *source, const char *why);

/* Gives that promise to the rules from number `first` on, but for grants and binding blocks. */
void mark_promise(Rules *rules, size_t first, PromiseId promise);

/* Has the launch make the directory if it is absent, and lets rules treat it as there. */
void want_dir(Rules *rules, const char *path);
/* The same for a file. Neither does anything if a planted link is on the way. */
void want_file(Rules *rules, const char *path, const char *content);

bool rule_grants(const Rule *rule);
bool rule_hides(const Rule *rule);
/* "KEY (FILE:LINE)"; the caller frees. */
char *rule_text(const Rule *rule);

/* precedence.c: below 0 if `a` wins over `b` at one path, above 0 if `b` wins, else 0. */
int rule_compare(const Rule *a, const Rule *b);
