/* What this host can do, as the `probe` helper found by trying. */
#pragma once

#include "base/text.h"

typedef struct {
    bool works;
    const char *detail; /* a version, or why it does not work */
    const char *fix;    /* empty when it works */
} Fact;

typedef enum {
    FACT_BWRAP,      /* bubblewrap builds a jail with our flags */
    FACT_BWRAP_NET,  /* bubblewrap can also make a network namespace (--unshare-net) */
    FACT_OWN_MOUNTS, /* we can make user and mount namespaces ourselves, and bubblewrap works inside them */
    FACT_OWN_NETNS,  /* we can make user and network namespaces ourselves, and bubblewrap works inside them */
    FACT_NFTABLES,   /* nftables can redirect in those namespaces */
    FACT_FIREJAIL,
    FACT_SECCOMP,
    FACT_LANDLOCK,   /* detail is "ABI N" */
    FACT_SUPERVISOR, /* seccomp notifications work, and we can inspect the calling process */
    FACT_COUNT
} FactId;

typedef struct {
    const char *bwrap, *firejail; /* their paths, or NULL */
    int landlock_abi;
    bool has_bwrap_0_4;
    Fact facts[FACT_COUNT];
} Host;

/* The advice when a back end fails because we run in another sandbox; NULL if there is no sign of one. */
const char *outer_sandbox_advice(void);
