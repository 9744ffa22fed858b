/* Git's own files in a draft. They are told apart by name and copied, never parsed: only git in a jail reads them. */
#pragma once

#include "draft/draft.h"

/* Returns the length of `path` up to and including a .git component, or 0. */
size_t git_dir_length(const char *path);
/* Whether `path` is a git directory in the open project. */
bool is_repository(int real, const char *path);
/* If only git may write `path`, as an object or a reference, returns the length of its git directory's path; else 0. */
size_t repository_owning(int real, const char *path);

/* Records the references of a new draft, which is mounted. Apply is more cautious with a repository that has no record.
 */
void record_git_state(const Draft *draft);
/* The git directories that have a record. */
Strings recorded_repositories(const Draft *draft);

/* These fill the new directory `to`, as libexec/jailed-git/apply.h describes. False with errno. */
bool export_base_view(const Draft *draft, const char *repository, const char *to);
bool export_repository(const Draft *draft, int real, const char *repository, const char *to);
