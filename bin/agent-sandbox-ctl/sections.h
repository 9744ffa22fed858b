/* Tells which sections of the configuration apply, for `config show` and `explain`. */
#pragma once

#include "policy/policy.h"

/* The policy under the sections that its jail would come under. If no jail can be planned, it says so. */
const Policy *with_restrictions(const Policy *policy);

/* Adds a warning for each [partition] section that names none of the cluster's, if Slurm answers. */
void check_partitions(const Policy *policy, Strings *warnings);

/*
 * A line for each, in the order in which they are applied. Each has the header, and the reason if one is needed. The
 * list is empty unless has_site_sections.
 */
Entries applied_sections(const Policy *policy);
/* Such lines for the [data] and [partition] sections that do not bind this jail. */
Entries other_restrictions(const Policy *policy);
/* Writes the member "sections", unless the list is empty. */
void sections_json(const Entries *sections, Buf *out);
/* False if only [project] and [profile] sections apply, which the user has chosen and so knows of. */
bool has_site_sections(const Policy *policy);
/* The header of the section that a line is in, or NULL. The caller frees. */
char *section_at(const Policy *policy, KeyId key, Origin origin);
