/*
 * The Slurm jobs that work in a draft. They take no lock, as locks may not reach other nodes and a queued job could
 * hold none. The draft lists their ids instead, and Slurm is asked which of those have not ended.
 */
#pragma once

#include "draft/draft.h"
#include "slurm/site.h"

/* `dir` is the draft's. False with errno, which is ENOENT if the draft is gone. */
bool draft_note_job(const char *dir, const char *session, uint32_t id, const char *cluster);
bool draft_has_had_jobs(const Draft *draft);

/* The ids of those that are queued or running, with spaces between. NULL if that cannot be known. The caller frees. */
char *draft_live_jobs(const Draft *draft, const Site *site, Error *error);
/* Removing this makes the draft forget its jobs. The caller frees. */
char *draft_jobs_dir(const char *dir);
