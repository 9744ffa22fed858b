/* What a jail may know of its own rules: for the helpers that run inside, and for questions about a running jail. */
#pragma once

#include "plan/sandbox_info.h"

/* From a run's shared directory, with the live grants so far. False if it is missing or of another version. */
bool sandbox_info_read(const char *dir, SandboxInfo *info);
/* Reads the jail's copy. Dies outside a jail. */
SandboxInfo sandbox_info_load(void);

/* What holds at an absolute path without symlinks. */
PathInfo path_info(const SandboxInfo *info, const char *path);

/* Whether GIT_REMOTES or GIT_PUSH, as `key` says, covers that URL or branch. */
bool info_allows_git(const SandboxInfo *info, KeyId key, const char *subject);

/* What to do instead of showing a path that holds the user's logins for git, or NULL if it is no such path. */
const char *git_login_advice(const char *home, const char *path);

/* Whether a word that was typed in the jail is a path, as opposed to a host. */
bool names_path(const char *word);
/* That path made absolute, without the symlinks that the jail can see. The caller frees. */
char *path_inside(const SandboxInfo *info, const char *word);
