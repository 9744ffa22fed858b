#include "config/keys.h"

#include <ctype.h>
#include <string.h>

const Key keys[KEY_COUNT] = {
#define KEY(name, ...) {#name, __VA_ARGS__},
#include "config/keys.def"
#undef KEY
};

/* Expands to a check for each key of TYPE_CHOICE, and to nothing for the other types. */
#define CHOICE_WORD(name, word) " " word
#define CHECK_CHOICES(name, words)                                                                                     \
    _Static_assert(__builtin_strcmp(" " words, CHOICES_OF_##name(CHOICE_WORD)) == 0,                                   \
                   "choices.h and keys.def disagree about " #name);
#define CHECK_NOTHING(name, words)
#define CHECK_FOR_TYPE_CHOICE , CHECK_CHOICES
#define SECOND_OF(first, second, ...) second
#define SECOND(...) SECOND_OF(__VA_ARGS__, )
#define KEY(name, type, words, ...) SECOND(CHECK_FOR_##type, CHECK_NOTHING)(name, words)
#include "config/keys.def"
#undef KEY

bool key_find(const char *name, KeyId *id, Error *error)
{
    AUTO_FREE char *plain = xstrdup(name);
    for (char *letter = plain; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));
    for (*id = 0; *id < KEY_COUNT; (*id)++)
        if (*plain == *keys[*id].name && equal(plain, keys[*id].name))
            return true;
    if (!error)
        return false;
    const char *names[KEY_COUNT + 1] = {NULL};
    for (KeyId key = 0; key < KEY_COUNT; key++)
        names[key] = keys[key].name;
    return fail(error, "unknown key '%.100s'; did you mean %s?", name, nearest_word(plain, names));
}

bool key_is_list(KeyId id)
{
    return keys[id].type >= TYPE_WORDS;
}

bool key_is_path(KeyId id)
{
    return keys[id].type == TYPE_PATH || keys[id].type == TYPE_PATHS;
}

bool key_is_ordered(KeyId id)
{
    return keys[id].admin == ADMIN_HARDEN || keys[id].admin == ADMIN_CAP;
}

int key_rank(KeyId id, const char *value)
{
    int rank = 0;
    for (const char *choice = keys[id].choices; choice && *choice; rank++) {
        const size_t length = strcspn(choice, " ");
        if (length == strlen(value) && strncmp(choice, value, length) == 0)
            return rank;
        choice += length + (choice[length] == ' ');
    }
    return -1;
}
