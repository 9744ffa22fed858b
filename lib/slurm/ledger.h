/*
 * The ledger records which jobs a project's jails have submitted. Each project has a directory, with a file of "ID
 * CLUSTER" lines for each session and host, because appending from two hosts is not safe on NFS. No jail can see the
 * ledger. Jobs carry no tag of their own, which a jail could see, forge or remove.
 */
#pragma once

#include "base/text.h"

/* The ids of jobs, sorted by ids_sort. That of an array or a heterogeneous job stands for all its parts. */
typedef LIST(uint32_t) Ids;
void ids_sort(Ids *ids);
bool ids_have(const Ids *ids, uint32_t id);

/* The number that a text such as "12_3", "12+1" or "12.batch" starts with; 0 if there is none. */
uint32_t leading_id(const char *text);
/*
 * How to name exactly the job that these variables of Slurm's describe, or NULL. The number of an array's last task
 * would stand for the whole array. The caller frees.
 */
char *exact_job_id(const Strings *env);
/* Whether the text starts with an id such as "12.3", and not one such as "12.batch". */
bool is_numbered_step(const char *text);

/* False with errno. */
bool job_ledger_add(const char *dir, const char *session, uint32_t id, const char *cluster);

/* Sorted. A NULL session or cluster means any. */
Ids job_ledger_read(const char *dir, const char *session, const char *cluster);

typedef struct {
    const char *session, *cluster;
    uint32_t id;
} LedgerEntry;
typedef LIST(LedgerEntry) LedgerEntries;
/* Appends the lines of these sessions, whose ids must be sorted. The entries' texts are never freed. */
void job_ledger_list(const char *dir, const Strings *sessions, LedgerEntries *entries);
