/* Takes stand-ins out of a login file's text. It does no I/O. */
#include <openssl/evp.h>

#include "credential/route.h"
#include "login.h"

enum { KEY_SIZE = 32, TAG_SIZE = 16, SCRYPT_COST = 16384, SCRYPT_BLOCK = 8 };

/* Undoes each member that has a stand-in. False if one of them was not an object. */
static bool undo_members(const json_t *earlier, json_t *now)
{
    const char *name;
    json_t *value;
    void *next;
    bool are_objects = true;
    json_object_foreach_safe (now, next, name, value) {
        json_t *old = json_object_get(earlier, name);
        if (!holds_stand_in(value) && !strstr(name, STAND_IN_MARK))
            continue;
        are_objects &= json_is_object(value);
        if ((old ? json_object_set(now, name, old) : json_object_del(now, name)) < 0)
            die("out of memory");
    }
    return are_objects;
}

static bool has_object(json_t *document)
{
    const char *name;
    json_t *value;
    json_object_foreach (document, name, value) {
        if (json_object_size(value))
            return true;
    }
    return false;
}

static char *without_marked_lines(const char *text)
{
    AUTO_BUF Buf kept = {0};
    for (const char *end; *text; text = end) {
        end = strchrnul(text, '\n');
        end += *end != '\0';
        if (!memmem(text, (size_t)(end - text), STAND_IN_MARK, strlen(STAND_IN_MARK)))
            buf_add(&kept, text, (size_t)(end - text));
    }
    return buf_take(&kept);
}

/*
 * A file with an object for each provider loses only those that have a stand-in. Any other is one login, and goes back
 * to its earlier text. If that is not known, whatever else in it could be a credential is kept.
 */
char *without_stand_ins(const char *earlier, const char *now)
{
    AUTO_JSON json_t *before = parse_object(earlier), *after = parse_object(now);
    if (!after)
        return *earlier || *now == '{' ? xstrdup(earlier) : without_marked_lines(now);
    const bool is_by_provider = undo_members(before, after);
    if (*earlier ? !is_by_provider || holds_stand_in(after) || json_equal(before, after) : !has_object(after))
        return xstrdup(earlier);
    return document_text(after);
}

static bool from_hex(const char *text, Buf *bytes)
{
    for (; *text; text += 2) {
        const int high = OPENSSL_hexchar2int((uint8_t)text[0]), low = OPENSSL_hexchar2int((uint8_t)text[1]);
        if (high < 0 || low < 0)
            return false;
        buf_add(bytes, &(uint8_t){(uint8_t)(high << 4 | low)}, 1);
    }
    return bytes->size;
}

static bool derive_key(const json_t *recipe, const char *user, const char *host, uint8_t *key)
{
    const char *password = json_string_value(json_object_get(recipe, "password"));
    const char *pattern = json_string_value(json_object_get(recipe, "salt"));
    AUTO_FREE char *with_host = pattern ? replaced(pattern, "{host}", host) : NULL;
    AUTO_FREE char *salt = with_host ? replaced(with_host, "{user}", user) : NULL;
    return password && salt &&
           EVP_PBE_scrypt(password, strlen(password), (const uint8_t *)salt, strlen(salt), SCRYPT_COST, SCRYPT_BLOCK, 1,
                          0, key, KEY_SIZE);
}

static char *decrypt(const uint8_t *key, const Buf *nonce, const Buf *tag, const Buf *secret)
{
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    AUTO_FREE char *plain = xmalloc(secret->size + 1);
    int size;
    const bool is_done =
        cipher && EVP_DecryptInit_ex(cipher, EVP_aes_256_gcm(), NULL, NULL, NULL) > 0 &&
        EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_IVLEN, (int)nonce->size, NULL) > 0 &&
        EVP_DecryptInit_ex(cipher, NULL, NULL, key, (const uint8_t *)nonce->data) > 0 &&
        EVP_DecryptUpdate(cipher, (uint8_t *)plain, &size, (const uint8_t *)secret->data, (int)secret->size) > 0 &&
        EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_SIZE, tag->data) > 0 &&
        EVP_DecryptFinal_ex(cipher, (uint8_t *)plain + size, &size) > 0;
    EVP_CIPHER_CTX_free(cipher);
    return is_done ? take_pointer(&plain) : NULL;
}

/* The text is NONCE:TAG:DATA in hexadecimal, made by AES-256-GCM with a key from scrypt. */
char *decrypted(const json_t *recipe, const char *user, const char *host, const char *text)
{
    AUTO_STRINGS Strings parts = split(text, ":\n");
    AUTO_BUF Buf nonce = {0};
    AUTO_BUF Buf tag = {0};
    AUTO_BUF Buf secret = {0};
    uint8_t key[KEY_SIZE];
    const bool is_whole = parts.count == 3 && from_hex(parts.items[0], &nonce) && from_hex(parts.items[1], &tag) &&
                          from_hex(parts.items[2], &secret) && tag.size == TAG_SIZE;
    return is_whole && derive_key(recipe, user, host, key) ? decrypt(key, &nonce, &tag, &secret) : NULL;
}
