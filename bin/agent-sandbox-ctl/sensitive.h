/* The host paths that `report` must not suggest showing. */
#pragma once

#include "plan/plan.h"

typedef struct {
    const char *path; /* without symlinks */
    const Rule *rule;
} Hidden;

typedef struct {
    const Plan *plan;
    PathMap paths;
    LIST(Hidden) hidden;
    size_t files_read;
} Sensitive;

Sensitive sensitive_paths(const Plan *plan);

/* What hides a path without symlinks, whether or not a grant would show it; or NULL. A binding rule comes first. */
const Hidden *hidden_by(const Sensitive *known, const char *path);
/* By its name, or for a settings file by its text. */
bool looks_like_credential(Sensitive *known, const char *path);
/* Whether the directory holds home or the project. */
bool is_ancestor(const Sensitive *known, const char *dir);
/* Whether a grant of the directory would be about as wide as home, or would take in credentials. */
bool is_too_wide(Sensitive *known, const char *dir);
