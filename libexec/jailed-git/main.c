/* Drives git for agent-sandbox-ctl. Git parses files that a jail has written, so this runs only in a jail. */
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "jailed_git.h"

static const char usage[] =
    "Usage: jailed-git apply|merge|ignored|history [ARGUMENT...]\n"
    "Started in a jail by agent-sandbox-ctl, to apply a draft's commits, merge files, or ask git\n"
    "about ignored files and a run's commits.\n";

const char *project, *work;

void answer(const char *word)
{
    print_out(&(Buf){.data = (char *)word, .size = strlen(word) + 1});
}

Strings read_input(void)
{
    AUTO_BUF Buf bytes = {0};
    if (!read_all(STDIN_FILENO, SIZE_MAX / 2, &bytes))
        die_errno("cannot read the input");
    return strings_from(&bytes);
}

void write_file(const char *path, const Buf *bytes)
{
    if (!replace_file(AT_FDCWD, path, bytes->data, bytes->size, S_IRUSR | S_IWUSR))
        die_errno("cannot write %s", path);
}

void make_directory(const char *path)
{
    if (!make_dirs(path, S_IRWXU))
        die_errno("cannot make %s", path);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(const Strings *arguments);
        int least; /* arguments */
    } jobs[] = {
        {"apply", apply_job, 1}, {"merge", merge_job, 0}, {"ignored", ignored_job, 0}, {"history", history_job, 2}};
    help_if_asked(argc, argv, usage);
    if (!(project = getcwd(NULL, 0)))
        die_errno("cannot find the project");
    work = path_join(env_nonempty("TMPDIR") ? env_nonempty("TMPDIR") : "/tmp", "agent-sandbox-git");
    for (size_t i = 0; i < COUNT(jobs); i++) {
        if (argc - 2 < jobs[i].least || !equal(argv[1], jobs[i].name))
            continue;
        git_prepare();
        jobs[i].run(&(Strings){argv + 2, (size_t)argc - 2});
        return 0;
    }
    die("this helper is started by agent-sandbox-ctl; see --help");
}
