#include "slurm/old_labels.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"

enum { FILE_MAX = 256 * 1024 * 1024 };

bool old_labels_keep(const char *ticket_dir, const Strings *tokens)
{
    AUTO_BUF Buf records = {0};
    FOR_EACH (token, tokens) {
        AUTO_FREE char *path = path_join(ticket_dir, *token);
        Label label = {0};
        if (ticket_read_label(path, &label)) {
            put_text(&records, *token);
            label_encode(&label, &records);
        }
        label_free(&label);
    }
    if (!records.size)
        return true;
    AUTO_FREE char *dir = path_join(ticket_dir, OLD_LABELS_DIR), *name = random_hex(8), *path = path_join(dir, name);
    return make_dirs(dir, 0700) && replace_file(AT_FDCWD, path, records.data, records.size, 0600);
}

void old_labels_decode(Reader in, OldLabels *labels)
{
    while (in.left && !in.failed) {
        OldLabel old = {.token = get_text(&in)};
        label_decode(&in, &old.label);
        if (in.failed) {
            free(old.token);
            label_free(&old.label);
        } else {
            PUSH(labels, old);
        }
    }
}

static int by_token(const void *a, const void *b)
{
    return strcmp(((const OldLabel *)a)->token, ((const OldLabel *)b)->token);
}

OldLabels old_labels_read(const char *ticket_dir)
{
    OldLabels labels = {0};
    AUTO_FREE char *dir = path_join(ticket_dir, OLD_LABELS_DIR);
    AUTO_STRINGS Strings names = {0};
    if (!list_dir(AT_FDCWD, dir, &names))
        return labels;
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = path_join(dir, *name);
        AUTO_BUF Buf records = {0};
        if (read_file(AT_FDCWD, path, FILE_MAX, &records))
            old_labels_decode(reader_of(records.data, records.size), &labels);
    }
    if (labels.count)
        qsort(labels.items, labels.count, sizeof *labels.items, by_token);
    return labels;
}

const Label *old_labels_find(const OldLabels *labels, const char *token)
{
    const OldLabel key = {.token = (char *)token};
    const OldLabel *found = labels->count ? bsearch(&key, labels->items, labels->count, sizeof key, by_token) : NULL;
    return found ? &found->label : NULL;
}
