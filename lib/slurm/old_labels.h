/* The labels of tickets that are gone, so that sacct can still name an old job's logs. One file holds many. */
#pragma once

#include "slurm/ticket.h"

#define OLD_LABELS_DIR ".labels-v1"

typedef struct {
    char *token;
    Label label;
} OldLabel;
typedef LIST(OldLabel) OldLabels;

/* Copies the labels of these tickets into a new file. False, with errno, if it cannot be written. */
bool old_labels_keep(const char *ticket_dir, const Strings *tokens);

/* Appends a file's labels, up to any damage. */
void old_labels_decode(Reader in, OldLabels *labels);
/* All that can be read, sorted for old_labels_find, which gives NULL for an unknown token. */
OldLabels old_labels_read(const char *ticket_dir);
const Label *old_labels_find(const OldLabels *labels, const char *token);
