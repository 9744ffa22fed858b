#include "state/log.h"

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

static bool write_record(int log_fd, int copy, Buf *record)
{
    buf_text(record, "}\n");
    if (copy >= 0)
        (void)write_all(copy, record->data, record->size);
    const bool written = log_fd < 0 || write_all(log_fd, record->data, record->size);
    buf_free(record);
    return written;
}

static bool write_if_room(int log_fd, int copy, Buf *record)
{
    struct stat info;
    if (log_fd < 0 || (fstat(log_fd, &info) == 0 && info.st_size < LOG_SIZE_MAX))
        return write_record(log_fd, copy, record);
    buf_free(record);
    return false;
}

bool log_end(int log_fd, Buf *record)
{
    return write_if_room(log_fd, copy_fd, record);
}

bool log_end_uncopied(int log_fd, Buf *record)
{
    return write_if_room(log_fd, -1, record);
}

bool log_end_last(int log_fd, Buf *record)
{
    return write_record(log_fd, copy_fd, record);
}
