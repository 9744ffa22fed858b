#include "run/log.h"

#include <string.h>

#include "base/files.h"
#include "base/system.h"

static int copy_fd = -1;

void log_copy_to(int fd)
{
    copy_fd = fd;
}

Buf log_begin(const char *event)
{
    AUTO_FREE char *time = time_text();
    Buf record = {0};
    json_open(&record, NULL, '{');
    json_number(&record, "v", LOG_FORMAT);
    json_text(&record, "time", time);
    json_text(&record, "event", event);
    return record;
}

bool log_end(int log_fd, Buf *record)
{
    struct stat info;
    if (log_fd < 0 || (fstat(log_fd, &info) == 0 && info.st_size < LOG_SIZE_MAX))
        return log_end_last(log_fd, record);
    buf_free(record);
    return false;
}

bool log_end_last(int log_fd, Buf *record)
{
    buf_text(record, "}\n");
    /* The jail decides how many of those there are, and could bury the others. */
    if (copy_fd >= 0 && !strstr(record->data, "\"event\":\"exec\""))
        (void)write_all(copy_fd, record->data, record->size);
    const bool written = log_fd < 0 || write_all(log_fd, record->data, record->size);
    buf_free(record);
    return written;
}
