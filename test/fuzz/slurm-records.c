/* Slurm's listings, in which a jail chooses names and comments, the formats that it asks for, and old jobs' labels. */
#include <stdlib.h>

#include "slurm/old_labels.h"
#include "slurm/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const Ids ids = {(uint32_t[]){1, 2}, 2};
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO_BUF Buf out = {0};
    records_filter_json(text, &ids, &out);
    records_filter_yaml(text, &ids, &out);
    free(queue_mark_format("@", text));
    free(queue_mark_fields("@", text, false));
    QueueFilter filter = {.mark = "@", .ids = &ids, .translate = xstrdup};
    AUTO_STRINGS Strings lines = split(text, "\n");
    FOR_EACH (line, &lines)
        queue_filter_line(&filter, *line, &out);
    OldLabels labels = {0};
    old_labels_decode(reader_of(data, size), &labels);
    FOR_EACH (old, &labels) {
        free(old->token);
        label_free(&old->label);
    }
    free(labels.items);
    return 0;
}
