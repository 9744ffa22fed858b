/* Runs the `probe` helper, and keeps its answers in a cache. */
#pragma once

#include "backend/facts.h"

/* As `probe` prints them. */
extern const char *const fact_names[FACT_COUNT];

typedef struct {
    const char *cache_dir; /* NULL for none */
    bool may_store;
    bool has_fallback; /* so that a back end does not work is worth remembering for a minute */
    bool hurries;      /* the user has already waited for another back end to fail */
} Probing;

/* The kernel's facts and that back end's. `program` is NULL if it has none, or none was found. */
Host host_probe(const char *backend, const char *program, Probing probing);
