/* The user's keyring and allowed signers are usually hidden with the keys, so copies of the public part stand in. */
#include <stdlib.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "stub.h"

static char *write_copy(const char *dir, const char *name, const Buf *content)
{
    char *path = path_join(dir, name);
    if (!replace_file(AT_FDCWD, path, content->data, content->size, S_IRUSR | S_IWUSR))
        die_errno("cannot write %s", path);
    return path;
}

/* A masked file is empty. Landlock refuses only the opening of one. */
static bool has_content(const char *path)
{
    struct stat info;
    AUTO_CLOSE const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && fstat(fd, &info) == 0 && info.st_size;
}

/* Git leaves out a revocation file that it cannot see, and a revoked key would then pass. */
static void use_ssh_lists(Call *call, const SignAnswer *public, const char *dir)
{
    const size_t allowed = value_index(call, "-f"), revoked = value_index(call, "-r");
    char **words = call->arguments.items;
    const bool verifies = strings_have(&call->arguments, "verify");
    if (allowed && public->data.size && !has_content(words[allowed]))
        words[allowed] = write_copy(dir, "allowed", &public->data);
    if (revoked && public->extra.size && !has_content(words[revoked]))
        words[revoked] = write_copy(dir, "revoked", &public->extra);
    else if (!revoked && verifies && public->extra.size)
        STRINGS_ADD(&call->arguments, "-r", write_copy(dir, "revoked", &public->extra));
}

/* gpg gets a home of its own, so that the trust in this key is recorded nowhere. Keys in the jail still count. */
static void use_gpg_key(Call *call, const SignAnswer *public, const char *dir)
{
    const char *home = env_nonempty("HOME"), *chosen = env_nonempty("GNUPGHOME");
    AUTO_FREE char *usual = path_join(home ? home : "/", ".gnupg");
    AUTO_FREE char *keyring = path_join(chosen ? chosen : usual, "pubring.kbx");
    Strings words = {0};
    free(write_copy(dir, "pubring.gpg", &public->data));
    STRINGS_ADD(&words, "--homedir", dir, "--quiet", "--no-autostart", "--lock-never", "--trusted-key",
                public->extra.data);
    if (has_content(keyring))
        STRINGS_ADD(&words, "--keyring", keyring);
    strings_add_all(&words, call->arguments.items);
    call->arguments = words;
}

int verify(Call *call)
{
    const SignAnswer public = ask_signer(&(SignRequest){.ask = ASK_PUBLIC_DATA, .format = call->format});
    if (public.outcome != SIGN_DONE)
        return run_program(call, NULL);
    AUTO_FREE char *dir = path_join(env_nonempty("TMPDIR") ? env_nonempty("TMPDIR") : "/tmp", "git-verify-XXXXXX");
    if (!mkdtemp(dir))
        die_errno("cannot make %s", dir);
    (call->format == SIGN_SSH ? use_ssh_lists : use_gpg_key)(call, &public, dir);
    const int status = run_program(call, NULL);
    (void)remove_tree(AT_FDCWD, dir); /* it holds nothing secret */
    return status;
}
