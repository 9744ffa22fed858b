#include "run/log.h"

#include <time.h>

#include "base/files.h"

Buf log_begin(const char *event)
{
    struct timespec now = {0};
    struct tm parts;
    char seconds[32] = "";
    if (clock_gettime(CLOCK_REALTIME, &now) == 0 && gmtime_r(&now.tv_sec, &parts))
        (void)strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", &parts);
    AUTO_FREE char *time = format("%s.%03ldZ", seconds, now.tv_nsec / 1000000);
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
    const bool written = log_fd < 0 || write_all(log_fd, record->data, record->size);
    buf_free(record);
    return written;
}
