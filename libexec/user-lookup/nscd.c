#include "nscd.h"

#include <stdlib.h>

#include "base/wire.h"

enum { PROTOCOL = 2 };
enum { USER_BY_NAME, USER_BY_NUMBER, GROUP_BY_NAME, GROUP_BY_NUMBER, MEMBERSHIPS = 15 };

/* Some directories hand out password hashes. */
#define NO_PASSWORD "x"

static uint32_t get_native(Reader *in)
{
    uint32_t value = 0;
    const uint8_t *bytes = get_raw(in, sizeof value);
    if (bytes)
        memcpy(&value, bytes, sizeof value);
    return value;
}

#define PUT_NATIVE(out, ...) buf_add(out, (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}))

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static uint32_t size_of(const char *text)
{
    return (uint32_t)strlen(or_empty(text)) + 1;
}

static void put_user(Buf *out, const struct passwd *user)
{
    if (!user) {
        PUT_NATIVE(out, PROTOCOL, false, 0, 0, UINT32_MAX, UINT32_MAX, 0, 0, 0);
        return;
    }
    const char *const texts[] = {user->pw_name, NO_PASSWORD, user->pw_gecos, user->pw_dir, user->pw_shell};
    PUT_NATIVE(out, PROTOCOL, true, size_of(texts[0]), size_of(texts[1]), user->pw_uid, user->pw_gid, size_of(texts[2]),
               size_of(texts[3]), size_of(texts[4]));
    for (size_t i = 0; i < COUNT(texts); i++)
        buf_add_string(out, or_empty(texts[i]));
}

static void put_group(Buf *out, const struct group *group)
{
    if (!group) {
        PUT_NATIVE(out, PROTOCOL, false, 0, 0, UINT32_MAX, 0);
        return;
    }
    uint32_t count = 0;
    while (group->gr_mem && group->gr_mem[count])
        count++;
    PUT_NATIVE(out, PROTOCOL, true, size_of(group->gr_name), size_of(NO_PASSWORD), group->gr_gid, count);
    for (uint32_t i = 0; i < count; i++)
        PUT_NATIVE(out, size_of(group->gr_mem[i]));
    buf_add_string(out, or_empty(group->gr_name));
    buf_add_string(out, NO_PASSWORD);
    for (uint32_t i = 0; i < count; i++)
        buf_add_string(out, group->gr_mem[i]);
}

static void put_memberships(Buf *out, GroupNumbers groups)
{
    PUT_NATIVE(out, PROTOCOL, groups.count > 0, (uint32_t)groups.count);
    FOR_EACH (group, &groups)
        PUT_NATIVE(out, *group);
    free(groups.items);
}

static void look_up(const Accounts *accounts, uint32_t type, const char *key, Buf *out)
{
    uint64_t number = 0;
    const bool by_number = type == USER_BY_NUMBER || type == GROUP_BY_NUMBER;
    if (by_number && !parse_unsigned(key, UINT32_MAX, &number))
        return;
    if (type == USER_BY_NAME || type == USER_BY_NUMBER)
        put_user(out, find_user(accounts, by_number ? NULL : key, (uid_t)number));
    else if (type == GROUP_BY_NAME || type == GROUP_BY_NUMBER)
        put_group(out, find_group(accounts, by_number ? NULL : key, (gid_t)number));
    else if (type == MEMBERSHIPS)
        put_memberships(out, find_memberships(accounts, key));
}

bool nscd_answer(const Accounts *accounts, const void *bytes, size_t size, Buf *answer)
{
    Reader in = reader_of(bytes, size);
    const uint32_t version = get_native(&in);
    const uint32_t type = get_native(&in);
    const uint32_t key_size = get_native(&in);
    const char *key = (const char *)get_raw(&in, key_size);
    if (in.failed)
        return false;
    if (version == PROTOCOL && key_size && strnlen(key, key_size) == key_size - 1)
        look_up(accounts, type, key, answer);
    return true;
}
