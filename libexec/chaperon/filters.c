/* What a site's submit filters and wrappers get from the jail, besides the script. They all run outside. */
#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/path.h"
#include "submit.h"

enum { VALUE_MAX = 32 * 1024 };

#define NO_LIBRARIES "/nonexistent"
#define PLAIN_PUNCTUATION "_./=:,%+@-"

/*
 * A wrapper that passes on $@ without quotes, or through eval, would turn a part of one of the jail's arguments into an
 * option or a command. This comes before those, and gives such a wrapper an unknown option or a syntax error instead.
 */
#define FAILS_UNLESS_QUOTED "--the-wrapper-must-quote-its-arguments ) ' ) \" )"

static bool is_script(const char *path)
{
    AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);
    char magic[2];
    return fd >= 0 && read(fd, magic, sizeof magic) == sizeof magic && memcmp(magic, "#!", sizeof magic) == 0;
}

const char *own_srun(const Site *site)
{
    return env_get(&site->programs, "own-srun") ? "own-srun" : "srun";
}

Strings find_wrappers(const Site *site)
{
    const Strings *names = WORDS("sbatch", "srun", "salloc", own_srun(site));
    const char *scontrol = env_get(&site->programs, "scontrol");
    Strings wrappers = {0};
    FOR_EACH (name, names) {
        const char *path = env_get(&site->programs, *name);
        if (!path)
            continue;
        AUTO_FREE char *dir = path_parent(path), *slurms_dir = path_parent(scontrol ? scontrol : path);
        if (!equal(dir, slurms_dir) || is_script(path))
            strings_add(&wrappers, *name);
    }
    return wrappers;
}

bool is_wrapper(const Call *call, const char *name)
{
    return strings_have(&call->chaperon->wrappers, name);
}

bool has_filters(const Call *call, const char *name, bool is_step)
{
    const Site *site = &call->chaperon->site;
    return site->has_cli_filter || (site->has_job_submit && !is_step) || is_wrapper(call, name) ||
           policy_choice(call->chaperon->policy, KEY_SLURM_FILTER_DIRECTORY) != FILTER_IN_AUTO;
}

/* A shell neither splits nor runs such a text, even without quotes. */
static bool is_plain(const char *text, const char *punctuation)
{
    for (; *text; text++)
        if (isascii(*text) && !isalnum(*text) && !strchr(punctuation, *text))
            return false;
    return true;
}

/* Leaving a variable out would hide it from the site's rules, so the job is refused instead. */
static void show_variable(Call *call, const char *name, const char *value, Command *command)
{
    if (*value == '-' || strlen(value) > VALUE_MAX || !is_plain(value, PLAIN_PUNCTUATION))
        refuse(call,
               "%s is shown to the site's submit filters (SLURM_FILTER_VARIABLES), so its value may hold only letters, "
               "digits and %s, may not start with -, and may not exceed 32 KiB. " IS_POLICY "; change or unset it",
               name, PLAIN_PUNCTUATION);
    env_set(&command->env, name, value);
    env_set(&command->shown, name, value);
}

static bool may_be_covered(const Call *call, const char *name, bool is_step)
{
    const size_t choice = policy_choice(call->chaperon->policy, KEY_SLURM_FILTER_DIRECTORY);
    return choice != FILTER_IN_ROOT && choice != FILTER_IN_REAL && !strchr(call->chaperon->site.state_dir, ':') &&
           has_filters(call, name, is_step);
}

/*
 * With no LD_LIBRARY_PATH, a wrapper's LD_LIBRARY_PATH=/site:$LD_LIBRARY_PATH would end in an empty entry. The shell
 * that starts the job would then load its libraries from the job's directory.
 */
static void note_search_paths(const Call *call, const char *name, Command *command)
{
    const Strings *trusted = &call->chaperon->site.env;
    const char *programs = env_get(trusted, "PATH") ? env_get(trusted, "PATH") : "/bin";
    const char *libraries = env_get(trusted, "LD_LIBRARY_PATH");
    AUTO_FREE char *with_groups = format("%s/" GROUP_COMMANDS_DIR ":%s", call->chaperon->site.state_dir, programs);
    env_set(&command->shown, "PATH", may_be_covered(call, name, command->is_step) ? with_groups : programs);
    env_set(&command->shown, "LD_LIBRARY_PATH", libraries ? libraries : NO_LIBRARIES);
    if (!libraries && has_filters(call, name, command->is_step))
        env_set(&command->env, "LD_LIBRARY_PATH", NO_LIBRARIES);
}

void show_variables(Call *call, const char *name, const Strings *jobs_env, Command *command)
{
    if (command->shown.count)
        return;
    note_search_paths(call, name, command);
    FOR_EACH (entry, policy_list(call->chaperon->policy, KEY_SLURM_FILTER_VARIABLES)) {
        const char *value = env_get(env_get(jobs_env, entry->text) ? jobs_env : &call->asked.env, entry->text);
        if (value)
            show_variable(call, entry->text, value, command);
    }
}

static bool needs_quotes(const Strings *words)
{
    FOR_EACH (word, words)
        if (!is_plain(*word, starts_with(*word, "--") ? PLAIN_PUNCTUATION "[]" : PLAIN_PUNCTUATION))
            return true;
    return false;
}

/*
 * A wrapper may quote the options and not the command, so the command gets a check of its own. After a lone ":" Slurm
 * reads options and another command.
 */
void show_command(const Call *call, const char *name, const Strings *words, Command *command)
{
    if (needs_quotes(words) && is_wrapper(call, name))
        strings_add(&command->arguments, "quoted : " FAILS_UNLESS_QUOTED);
    strings_add(&command->arguments, "--");
    FOR_EACH (word, words)
        if (!equal(*word, ":"))
            strings_add(&command->arguments, *word);
}

/* It has no effect if it arrives whole: Slurm reads one letter of --open-mode, and the last --chdir. */
const char *quoting_check(const Command *command, const char *name)
{
    if (!needs_quotes(&command->arguments))
        return NULL;
    return equal(name, "salloc") ? "--chdir=/ " FAILS_UNLESS_QUOTED : "--open-mode=append " FAILS_UNLESS_QUOTED;
}
