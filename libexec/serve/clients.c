/* API keys, of which only hashes are kept, and each one's rate limit. */
#include <fcntl.h>
#include <gnutls/crypto.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "serve.h"

enum { KEY_BYTES = 32, SHORTEST_KEY = 16, BURST_S = 2 };

static LIST(Client) clients;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void sha256_text(const char *text, char hash[HASH_TEXT_SIZE])
{
    unsigned char digest[HASH_TEXT_SIZE / 2];
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, text, strlen(text), digest) < 0)
        die("GnuTLS gives no SHA-256");
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(hash + 2 * i, 3, "%02x", digest[i]);
}

static void make_first_key(const char *path)
{
    AUTO_FREE char *key = random_hex(KEY_BYTES);
    AUTO_FREE char *line = format("%s\n", key);
    if (!replace_file(AT_FDCWD, path, line, strlen(line), S_IRUSR | S_IWUSR))
        die_errno("cannot write %s", path);
    say("made an API key in %s", path);
}

void clients_load(void)
{
    AUTO_FREE char *path = settings.key_file ? xstrdup(settings.key_file) : path_join(settings.data_dir, "keys");
    if (!settings.key_file && !exists(path))
        make_first_key(path);
    AUTO_FREE char *text = read_text(AT_FDCWD, path);
    struct stat info;
    if (!text || stat(path, &info) < 0)
        die_errno("cannot read the keys in %s", path);
    if (info.st_mode & (S_IRWXO | S_IWGRP))
        die("other users can get at the keys; run chmod 600 %s", path);
    AUTO_STRINGS Strings lines = split(text, "\n");
    FOR_EACH (line, &lines) {
        AUTO_FREE char *key = trimmed(*line, strcspn(*line, "\r"));
        Client client = {0};
        if (!*key || *key == '#')
            continue;
        if (strlen(key) < SHORTEST_KEY)
            die("%s has a key of fewer than %d characters; replace it", path, SHORTEST_KEY);
        sha256_text(key, client.hash);
        client.tokens = (double)(settings.rate * BURST_S);
        PUSH(&clients, client);
    }
    if (!clients.count)
        die("%s has no key, and there is no mode without; put one on a line", path);
}

Client *client_for(const char *key)
{
    char hash[HASH_TEXT_SIZE];
    Client *found = NULL;
    sha256_text(key, hash);
    FOR_EACH (client, &clients)
        found = gnutls_memcmp(hash, client->hash, sizeof hash) == 0 ? client : found;
    return found;
}

bool client_may_ask(Client *client)
{
    pthread_mutex_lock(&lock);
    const int64_t now = now_ms();
    const double earned = (double)(now - client->refilled) * (double)settings.rate / 1000;
    client->tokens = MIN(client->tokens + earned, (double)(settings.rate * BURST_S));
    client->refilled = now;
    const bool may = client->tokens >= 1;
    client->tokens -= may;
    pthread_mutex_unlock(&lock);
    return may;
}
