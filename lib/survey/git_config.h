/* The user's own git configuration, as git outside reads it in this project. No file of the project's is opened. */
#pragma once

#include "formats/settings.h"
#include "survey/survey.h"

typedef struct {
    Settings settings;   /* of the system's and the user's files and what they include, in order */
    const char *skipped; /* the first file that was left out because a jail could have written it, or NULL */
} GitConfig;

/*
 * Of includeIf's conditions only gitdir can hold, because a jail chooses the branch and the remotes. The repository
 * must be known. The result lives as long as the process.
 */
GitConfig users_git_config(const Survey *survey, const Policy *policy);

/* The last value of a key such as "gpg/ssh/program", or NULL. */
const char *git_config_last(const GitConfig *config, const char *key);
/* Expands a leading "~/". The caller frees. */
char *git_config_path(const Policy *policy, const char *value);
