/* What this host can do, as the `probe` helper found by trying. */
#pragma once

#include "base/text.h"

typedef struct {
    bool works;
    const char *detail; /* a version, or why it does not work */
    const char *mend;   /* empty when it works */
} Fact;

typedef enum {
    FACT_BWRAP,      /* bubblewrap builds a jail with our flags */
    FACT_BWRAP_NET,  /* and can give it a network namespace (--unshare-net) */
    FACT_OWN_MOUNTS, /* we can make user and mount namespaces ourselves, and bubblewrap works inside them */
    FACT_OWN_NETNS,  /* we can make user and network namespaces ourselves, and bubblewrap works inside them */
    FACT_NFTABLES,   /* in those, nftables can redirect */
    FACT_FIREJAIL,
    FACT_SECCOMP,
    FACT_LANDLOCK, /* detail is "ABI N" */
    FACT_BROKER,   /* seccomp can hand a call to us, and we can look into the caller */
    FACT_COUNT
} FactId;

typedef struct {
    const char *bwrap, *firejail; /* their paths, or NULL */
    int landlock_abi;
    Fact facts[FACT_COUNT];
} Host;

/* As `probe` prints them. */
extern const char *const fact_names[FACT_COUNT];

typedef struct {
    const char *cache_dir; /* NULL for none */
    bool may_store;
    bool has_fallback; /* so that a back end does not work is worth remembering for a minute */
    bool hurries;      /* another back end has used up some of the user's patience */
} Probing;

/* The advice when a back end fails because we run in another sandbox; NULL if there is no sign of one. */
const char *outer_sandbox_advice(void);

/* The kernel's facts and that back end's. `program` is NULL if it has none, or none was found. */
Host host_probe(const char *backend, const char *program, Probing probing);
