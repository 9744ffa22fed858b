/* The reader of git's index, on indexes that are built here as gitformat-index(5) describes them. */
#include "base/wire.h"
#include "formats/git_index.h"
#include "tap.h"

enum { SHA1 = 20, SHA256 = 32, EXTENDED = 0x4000, ENTRIES_MAX = 3 };

typedef struct {
    const char *name;    /* in version 4, what is appended to the previous name */
    const char *dropped; /* in version 4, the encoded number of bytes to drop from the previous name; "" for 0 */
    uint16_t flags;
} RawEntry;

typedef struct {
    const char *title, *signature;
    uint32_t version, claimed_count;
    size_t hash_size;
    RawEntry entries[ENTRIES_MAX];
    const char *names; /* that the walk must give, each followed by a space */
} Case;

static const Case cases[] = {
    {"version 2", "DIRC", 2, 3, SHA1, {{.name = "a"}, {.name = "bc"}, {.name = "dir/file"}}, "a bc dir/file "},
    {"SHA-256", "DIRC", 2, 2, SHA256, {{.name = ".env"}, {.name = "b"}}, ".env b "},
    {"extended flags", "DIRC", 3, 2, SHA1, {{.name = "a", .flags = EXTENDED}, {.name = "b"}}, "a b "},
    {"version 4", "DIRC", 4, 3, SHA1, {{"dir/a", "", 0}, {"b", "\1", 0}, {"z", "\5", 0}}, "dir/a dir/b z "},
    {"a prefix longer than the previous name", "DIRC", 4, 2, SHA1, {{"a", "", 0}, {"b", "\2", 0}}, "a "},
    {"a prefix that overflows",
     "DIRC",
     4,
     2,
     SHA1,
     {{"a", "", 0}, {"b", "\377\377\377\377\377\377\377\377\377\1", 0}},
     "a "},
    {"fewer entries than claimed", "DIRC", 2, UINT32_MAX, SHA1, {{.name = "a"}}, "a "},
    {"more entries than claimed", "DIRC", 2, 1, SHA1, {{.name = "a"}, {.name = "b"}}, "a "},
    {"another signature", "DIRX", 2, 1, SHA1, {{.name = "a"}}, ""},
    {"version 1", "DIRC", 1, 1, SHA1, {{.name = "a"}}, ""},
    {"version 5", "DIRC", 5, 1, SHA1, {{.name = "a"}}, ""},
};

/* ctime, mtime, device, inode, mode, owner, group and size. */
static const uint32_t stat_data[] = {1, 2, 3, 4, 5, 6, 0100644, 8, 9, 10};

static void put_entry(Buf *out, const Case *test, const RawEntry *entry)
{
    static const char zeros[SHA256];
    const size_t start = out->size;
    const uint8_t flags[] = {entry->flags >> 8, (uint8_t)strlen(entry->name), 0, 0};
    for (size_t i = 0; i < COUNT(stat_data); i++)
        put_u32(out, stat_data[i]);
    buf_add(out, zeros, test->hash_size);
    buf_add(out, flags, entry->flags & EXTENDED ? 4 : 2);
    if (test->version == 4)
        buf_add(out, entry->dropped, strlen(entry->dropped) + !*entry->dropped);
    buf_text(out, entry->name);
    buf_add(out, zeros, test->version == 4 ? 1 : 8 - (out->size - start) % 8);
}

static Buf build_index(const Case *test)
{
    Buf out = {0};
    buf_text(&out, test->signature);
    put_u32(&out, test->version);
    put_u32(&out, test->claimed_count);
    for (size_t i = 0; i < ENTRIES_MAX && test->entries[i].name; i++)
        put_entry(&out, test, &test->entries[i]);
    return out;
}

static bool add_name(const IndexEntry *entry, void *names)
{
    const bool has_stat_data =
        entry->seconds == 3 && entry->nanoseconds == 4 && entry->mode == 0100644 && entry->size == 10;
    buf_format(names, "%s ", has_stat_data ? entry->name : "(wrong stat data)");
    return true;
}

static char *names_in(const Buf *index, size_t size, size_t hash_size)
{
    Buf names = {0};
    index_walk_bytes(index->data, size, hash_size, add_name, &names);
    return buf_take(&names);
}

/* Only the start of a large index is read, so a cut must never give half a name. */
static bool every_cut_gives_whole_names(const Buf *index, const Case *test)
{
    for (size_t size = 0; size < index->size; size++) {
        AUTO_FREE char *names = names_in(index, size, test->hash_size);
        if (!starts_with(test->names, names))
            return false;
    }
    return true;
}

int main(void)
{
    for (const Case *test = cases; test < cases + COUNT(cases); test++) {
        AUTO_BUF Buf index = build_index(test);
        AUTO_FREE char *names = names_in(&index, index.size, test->hash_size);
        CHECK_TEXT(names, test->names);
        CHECK_ROW(test->title, every_cut_gives_whole_names(&index, test));
    }
    return tap_done();
}
