/* What this host can do, as the `probe` helper found by trying. */
#pragma once

#include "base/text.h"

typedef struct {
    bool works;
    const char *detail; /* a version, or why it does not work */
    const char *mend;   /* empty when it works */
} Fact;

typedef enum {
    FACT_BWRAP,     /* bubblewrap builds a jail with our flags */
    FACT_BWRAP_NET, /* and can give it a network namespace (--unshare-net) */
    FACT_OWN_NETNS, /* we can make user and network namespaces ourselves, and bubblewrap works inside them */
    FACT_NFTABLES,  /* in those, nftables can redirect */
    FACT_SECCOMP,
    FACT_LANDLOCK, /* detail is the ABI */
    FACT_COUNT
} FactId;

typedef struct {
    const char *bwrap; /* its path, or NULL */
    Fact facts[FACT_COUNT];
} Host;

/* As `probe` prints them. */
extern const char *const fact_names[FACT_COUNT];

/* From the cache in `cache_dir` (NULL for none), else from `probe`. Stores the answer only if `may_store`. */
Host host_probe(const char *bwrap, const char *cache_dir, bool may_store);
