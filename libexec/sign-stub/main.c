/* Stands for git's signing programs in the jail. It is no barrier: the signer outside decides what is signed. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "stub.h"

static const char usage[] =
    "Usage: a link to sign-stub, named sign-openpgp, sign-x509 or sign-ssh, as git's gpg.FORMAT.program\n"
    "Has commits and tags signed outside the jail. With any other key it runs the real program in the jail.\n";

static _Noreturn void give_up(const char *reason)
{
    const char *messages = env_nonempty(SIGN_MESSAGES_VARIABLE);
    const int fd = messages ? open(messages, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (fd >= 0)
        messages_to(fd);
    die_with(1, "cannot sign: %s", reason);
}

/* Git writes a literal key to a temporary file. It expands ~ to the jail's home, which need not be at the real one's
 * path. */
static char *ssh_key_asked(const char *file)
{
    AUTO_FREE char *literal = starts_with(path_name(file), ".git_signing_key_tmp") ? read_text(AT_FDCWD, file) : NULL;
    const char *home = env_nonempty("HOME");
    if (literal)
        return trimmed(literal, strlen(literal));
    return home && path_beneath(file, home) ? format("~/%s", path_relative(file, home)) : xstrdup(file);
}

/* ssh-keygen reads the file that is its last argument, and gpg its input. */
static const char *object_file(const Call *call)
{
    return call->format == SIGN_SSH ? call->arguments.items[call->arguments.count - 1] : NULL;
}

static void hand_over(const char *file, const Buf *signature)
{
    AUTO_FREE char *beside = file ? format("%s.sig", file) : NULL;
    if (beside && !replace_file(AT_FDCWD, beside, signature->data, signature->size, S_IRUSR | S_IWUSR))
        die_errno("cannot write %s", beside);
    if (beside)
        return;
    print_out(signature);
    if (fputs("\n[GNUPG:] SIG_CREATED \n", stderr) < 0)
        die_errno("cannot tell git of the signature");
}

static void sign(const Call *call, const char *key)
{
    const char *file = object_file(call);
    SignRequest request = {ASK_SIGNATURE, call->format, file ? ssh_key_asked(key) : xstrdup(key), {0}};
    if (!(file ? read_file(AT_FDCWD, file, SIGN_OBJECT_MAX, &request.object)
               : read_all(STDIN_FILENO, SIGN_OBJECT_MAX, &request.object)))
        give_up(errno == EFBIG ? "the object is over 8 MiB" : strerror(errno));
    const SignAnswer answer = ask_signer(&request);
    if (answer.outcome == SIGN_DONE)
        hand_over(file, &answer.data);
    else if (answer.outcome != SIGN_NOT_OFFERED || run_program(call, &request.object) != 0)
        give_up(answer.reason.text);
}

/* The index of the key, if this is the command line with which git signs; else 0. */
static size_t signing_key_index(const Call *call)
{
    const size_t action = value_index(call, "-Y"), space = value_index(call, "-n");
    char *const *words = call->arguments.items;
    if (call->format != SIGN_SSH)
        return value_index(call, "-bsau");
    return action && space && equal(words[action], "sign") && equal(words[space], "git") ? value_index(call, "-f") : 0;
}

int main(int argc, char **argv)
{
    const char *name = argc > 0 ? path_name(argv[0]) : "";
    Call call = {.format = sign_format_named(starts_with(name, SIGN_STUB_START) ? name + strlen(SIGN_STUB_START) : "")};
    if (call.format == SIGN_FORMAT_COUNT) {
        help_if_asked(argc, argv, usage);
        die("sign-stub is started by git, through a link; see --help");
    }
    strings_add_all(&call.arguments, argv + 1);
    const size_t key = signing_key_index(&call);
    if (!key)
        return strings_have(&call.arguments, "--verify") || value_index(&call, "-s") ? verify(&call)
                                                                                     : run_program(&call, NULL);
    sign(&call, call.arguments.items[key]);
    return 0;
}
