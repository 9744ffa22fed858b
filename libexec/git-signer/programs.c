/* Runs gpg, gpgsm or ssh-keygen as git would, but with no way to ask for a passphrase. */
#include <errno.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "signer.h"

/* Long enough for the user to touch a security key. */
enum { PROGRAM_MS = 60000, OUTPUT_MAX = 4 * 1024 * 1024, KEY_ID_FIELD = 4 };

#define GPG_STATUS "[GNUPG:] "

/* The first line that is neither one of gpg's status lines nor ssh-keygen's progress. */
static char *complaint_in(const char *messages)
{
    AUTO_STRINGS Strings lines = split(messages, "\r\n");
    FOR_EACH (line, &lines)
        if (!starts_with(*line, GPG_STATUS) && !starts_with(*line, "Signing file") && !strstr(*line, "created"))
            return format(": %.300s", *line);
    return xstrdup("");
}

static bool explain_failure(const Strings *argv, int status, const Buf *messages, Error *error)
{
    AUTO_FREE char *ending = failure_text(status);
    AUTO_FREE char *complaint = complaint_in(messages->data);
    const char *name = path_name(*argv->items);
    if (messages->size && strcasestr(messages->data, "pinentry"))
        return fail(error,
                    "the key needs its passphrase, which cannot be typed in a jail. The user can unlock it outside "
                    "with `echo | gpg --sign >/dev/null` on %s",
                    host_name());
    if (messages->size && strcasestr(messages->data, "passphrase"))
        return fail(error,
                    "the key needs its passphrase, which cannot be typed in a jail. The user can load it outside "
                    "with `ssh-add`, into the ssh-agent that agent-sandbox was started with");
    return fail(error, "%s %s outside the jail%s", name, ending, complaint);
}

/* `input` may be NULL. */
static bool run(const Strings *argv, const Buf *input, Buf *output, Error *error)
{
    AUTO_CLOSE const int from = input ? memory_file(input->data, input->size) : -1;
    AUTO_CLOSE const int to = memory_file("", 0), errors = memory_file("", 0);
    AUTO_BUF Buf messages = {0};
    const int fds[] = {from, to, errors};
    const pid_t pid =
        spawn(&(Spawn){.argv = argv->items, .env = environ, .fds = fds, .fd_count = COUNT(fds), .own_session = true});
    const int status = pid < 0 ? -1 : wait_or_kill(pid, now_ms() + PROGRAM_MS), cause = errno;
    if (status == 0)
        return read_back(to, OUTPUT_MAX, output) || fail(error, "%s printed too much", *argv->items);
    (void)read_back(errors, OUTPUT_MAX, &messages); /* the status is told without them */
    errno = cause;
    return explain_failure(argv, status, &messages, error);
}

/* Other programs, such as smimesign, know only the options that git gives. */
static bool is_gnupg(const SignerSettings *settings)
{
    return starts_with(path_name(settings->program), "gpg");
}

static Strings gpg_command(const SignerSettings *settings, const Strings *words)
{
    Strings argv = {0};
    strings_add(&argv, settings->program);
    if (is_gnupg(settings))
        STRINGS_ADD(&argv, "--batch", "--no-tty", "--pinentry-mode", "error");
    strings_add_all(&argv, words->items);
    return argv;
}

static bool run_gpg(const SignerSettings *settings, const Strings *words, const Buf *input, Buf *output, Error *error)
{
    AUTO_STRINGS Strings argv = gpg_command(settings, words);
    return run(&argv, input, output, error);
}

/* The first line of what gpg.ssh.defaultKeyCommand prints. The caller frees. */
static char *default_ssh_key(const SignerSettings *settings, Error *error)
{
    AUTO_BUF Buf keys = {0};
    if (!run(WORDS("/bin/sh", "-c", settings->key_command), NULL, &keys, error))
        fail_within(error, "gpg.ssh.defaultKeyCommand gave no key");
    else if (!keys.size || !literal_ssh_key(keys.data))
        fail(error, "gpg.ssh.defaultKeyCommand printed no line that starts with key:: or ssh-");
    else
        return xstrndup(keys.data, strcspn(keys.data, "\n"));
    return NULL;
}

static bool write_private(const char *path, const char *bytes, size_t size, Error *error)
{
    return replace_file(AT_FDCWD, path, bytes, size, S_IRUSR | S_IWUSR) ||
           fail(error, "cannot write %s: %s", path, strerror(errno));
}

/* The namespace is always "git", so that no server or other program accepts the signature. */
static bool sign_in_dir(const Signer *signer, const char *key, const Buf *object, SignAnswer *answer)
{
    AUTO_FREE char *key_file = path_join(signer->dir, "key.pub"), *file = path_join(signer->dir, "object");
    AUTO_FREE char *signature = format("%s.sig", file);
    AUTO_STRINGS Strings argv = {0};
    AUTO_BUF Buf unused = {0};
    const char *literal = literal_ssh_key(key);
    STRINGS_ADD(&argv, signer->settings.program, "-Y", "sign", "-n", "git", "-f", literal ? key_file : key);
    if (literal)
        strings_add(&argv, "-U");
    strings_add(&argv, file);
    return (!literal || write_private(key_file, literal, strlen(literal), &answer->reason)) &&
           write_private(file, object->data, object->size, &answer->reason) &&
           run(&argv, NULL, &unused, &answer->reason) &&
           (read_file(AT_FDCWD, signature, OUTPUT_MAX, &answer->data) ||
            fail(&answer->reason, "%s wrote no signature", *argv.items));
}

static bool sign_with_ssh(const Signer *signer, const Buf *object, SignAnswer *answer)
{
    const SignerSettings *settings = &signer->settings;
    AUTO_FREE char *key = *settings->key ? xstrdup(settings->key) : default_ssh_key(settings, &answer->reason);
    if (!key)
        return false;
    if (!remove_tree(AT_FDCWD, signer->dir) || mkdir(signer->dir, S_IRWXU) < 0)
        return fail(&answer->reason, "cannot make %s: %s", signer->dir, strerror(errno));
    const bool is_signed = sign_in_dir(signer, key, object, answer);
    (void)remove_tree(AT_FDCWD, signer->dir); /* otherwise it goes with the run's directory */
    return is_signed;
}

bool make_signature(const Signer *signer, const Buf *object, SignAnswer *answer)
{
    const SignerSettings *settings = &signer->settings;
    const bool has_run =
        settings->format == SIGN_SSH
            ? sign_with_ssh(signer, object, answer)
            : run_gpg(settings, WORDS("--status-fd=2", "-bsau", settings->key), object, &answer->data, &answer->reason);
    return has_run && ((answer->data.size && starts_with(answer->data.data, "-----BEGIN ")) ||
                       fail(&answer->reason, "%s gave no signature", settings->program));
}

/* The id of the primary key, from a listing with colons. */
static bool find_key_id(const char *listing, Buf *id)
{
    const char *field = listing && starts_with(listing, "sec:") ? listing : NULL;
    for (int i = 0; field && i < KEY_ID_FIELD; i++)
        field = strchr(field, ':') ? strchr(field, ':') + 1 : NULL;
    buf_add(id, field ? field : "", field ? strspn(field, "0123456789ABCDEF") : 0);
    return id->size;
}

/* Only the user's own key is given, as the rest of the keyring says whom the user knows. */
bool get_public_data(const Signer *signer, SignAnswer *answer)
{
    const SignerSettings *settings = &signer->settings;
    AUTO_BUF Buf listing = {0};
    if (settings->format == SIGN_SSH) {
        buf_add(&answer->data, settings->allowed_signers.data, settings->allowed_signers.size);
        buf_add(&answer->extra, settings->revoked_keys.data, settings->revoked_keys.size);
        return true;
    }
    if (settings->format != SIGN_OPENPGP || !is_gnupg(settings))
        return fail(&answer->reason, "only gpg's keys can be exported");
    return run_gpg(settings, WORDS("--with-colons", "--list-secret-keys", "--", settings->key), NULL, &listing,
                   &answer->reason) &&
           (find_key_id(listing.data, &answer->extra) || fail(&answer->reason, "gpg listed no key")) &&
           run_gpg(settings, WORDS("--no-armor", "--export", answer->extra.data), NULL, &answer->data, &answer->reason);
}
