/* The command for a grant that a running jail cannot take. */
#include <unistd.h>

#include "base/files.h"
#include "live.h"
#include "state/live.h"

enum { ARGUMENTS_MAX = 16 * 1024 * 1024 };

/* The launcher keeps the arguments that the user typed. */
static Strings typed_words(const char *id)
{
    AUTO_FREE char *path = format("/proc/%d/cmdline", run_launcher(id, NULL));
    AUTO_BUF Buf bytes = {0};
    if (!read_file(AT_FDCWD, path, ARGUMENTS_MAX, &bytes) || !bytes.size)
        die_errno("cannot read %s", path);
    return strings_from(&bytes);
}

static void add_earlier_grants(const Policy *policy, const AccessRequest *what, Strings *words)
{
    for (const AccessKind *kind = access_kinds; kind->option; kind++)
        FOR_EACH (entry, policy_list(policy, kind->key))
            if (equal(entry->origin.file, ORIGIN_LIVE) && entry->origin.layer == LAYER_OPTION &&
                !(key_is_path(kind->key) && equal(entry->text, what->subject)))
                STRINGS_ADD(words, kind->option, entry->text);
}

/* At launch --ro wins over --rw, so an option that the grant replaces is left out. */
static void add_typed_options(const Strings *typed, size_t count, const AccessRequest *what, Strings *words)
{
    for (size_t i = 0; i < count; i++) {
        const char *word = typed->items[i];
        AUTO_FREE char *shown = equal(word, "--ro") && i + 1 < count ? absolute_path(typed->items[i + 1]) : NULL;
        if (shown && equal(shown, what->subject))
            i++;
        else if (!equal(word, "--") && !equal(word, "--draft") && !starts_with(word, "--draft="))
            strings_add(words, word);
    }
}

/* A control character, such as the newline in a script, is spelled so that it is safe to print and still exact. */
static char *printable_line(const Strings *words)
{
    AUTO_STRINGS Strings quoted = {0};
    FOR_EACH (word, words) {
        AUTO_FREE char *doubled = replaced(*word, "\\", "\\\\");
        AUTO_FREE char *inner = replaced(doubled, "'", "\\'");
        AUTO_FREE char *safe = escaped(inner);
        strings_take(&quoted, equal(safe, inner) ? shell_words(WORDS(*word)) : format("$'%s'", safe));
    }
    return strings_join(&quoted, " ");
}

void print_relaunch(const char *id, const AccessRequest *what)
{
    const Running run = running_open(id);
    const Policy *policy = policy_thaw(run.basis.policy.data, run.basis.policy.size);
    AUTO_STRINGS Strings typed = typed_words(id);
    AUTO_STRINGS Strings words = {0};
    SandboxInfo info = {0};
    if (chdir(run.basis.dir) < 0)
        die_errno("cannot enter %s, where the jail was started", run.basis.dir);
    const Strings command = options_parse((int)typed.count, typed.items, true).input.command;
    add_typed_options(&typed, typed.count - command.count, what, &words);
    if (*run.basis.draft_tree)
        strings_take(&words, format("--draft=%s", id));
    if (!key_is_path(what->kind->key) && running_info(id, &info) && info.network == NETWORK_ISOLATED)
        STRINGS_ADD(&words, "--network", "filtered");
    add_earlier_grants(policy, what, &words);
    STRINGS_ADD(&words, what->kind->option, what->subject);
    if (command.count || run.basis.resume.count)
        strings_add(&words, "--");
    strings_add_all(&words, run.basis.resume.count ? run.basis.resume.items : command.items);
    AUTO_FREE char *dir = printable_line(WORDS(run.basis.dir));
    AUTO_FREE char *launch = printable_line(&words);
    AUTO_BUF Buf out = {0};
    say("to get it, end the jail and run this%s:", run.basis.resume.count ? ", which resumes the agent" : "");
    buf_format(&out, "  cd %s && %s\n", dir, launch);
    print_out(&out);
}
