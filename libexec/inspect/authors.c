/* Who made the pointers in a file or directory: the user, or possibly a jail. */
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "pointers.h"

char *watch_if_tainted(const Inspection *self, WatchKind kind, const char *path)
{
    AUTO_FREE char *real = resolve_path(&self->paths, path);
    return within_any(real, &self->paths.tainted) ? watch_name(kind, real) : NULL;
}

/* The readers get the lines that were judged, and never the file, which a jail may have changed since. */
static void read_judged(Inspection *self, Pointer pointer, const char *watch, TextReader *reader)
{
    AUTO_SIGHTINGS Sightings lines = record_judge(&self->record, watch, false);
    AUTO_BUF Buf own = {0};
    AUTO_BUF Buf others = {0};
    FOR_EACH (line, &lines)
        buf_format(line->is_own ? &own : &others, "%s\n", line->text);
    if (own.size)
        reader(self, pointer, own.data);
    pointer.author = BY_ANYONE;
    if (others.size)
        reader(self, pointer, others.data);
}

void read_by_author(Inspection *self, Pointer pointer, WatchKind kind, TextReader *reader)
{
    AUTO_RESOLVED Resolved found = resolve(&self->paths, pointer.holder);
    AUTO_FREE char *watch = watch_if_tainted(self, kind, pointer.holder);
    if (planted_link(&self->paths, &found) || (watch && !self->is_second_stage))
        return;
    AUTO_FREE char *text = watch ? NULL : read_unplanted(&self->paths, pointer.holder);
    if (watch)
        read_judged(self, pointer, watch, reader);
    else if (text)
        reader(self, pointer, text);
}

/* The front end refuses a path through a link that only we have judged, so the link's target is named instead. */
static void follow_link(Inspection *self, Pointer pointer, const Sighting *link, bool is_judged)
{
    AUTO_FREE char *path = sighted_link(link);
    AUTO_FREE char *dir = path_parent(path);
    AUTO_FREE char *target = path_from(dir, link->text + strlen(path) + 1);
    AUTO_FREE char *user = pointer.user ? format("the link %s leads to", path) : NULL;
    pointer.holder = path;
    pointer.user = user;
    pointer.author = is_judged && !link->is_own ? BY_ANYONE : pointer.author;
    follow(self, pointer, target);
}

void follow_links_in(Inspection *self, Pointer pointer, const char *dir)
{
    AUTO_FREE char *watch = watch_name(WATCH_LINKS, dir);
    AUTO_SIGHTINGS Sightings links = {0};
    const bool is_tainted = within_any(dir, &self->paths.tainted);
    if (!is_tainted)
        (void)watch_scan(watch, NULL, &links); /* a link that cannot be read leads nowhere */
    else if (self->is_second_stage)
        links = record_judge(&self->record, watch, false);
    FOR_EACH (link, &links)
        follow_link(self, pointer, link, is_tainted);
}
